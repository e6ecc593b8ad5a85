#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/batch/operand.hpp"
#include "framework/batch/registry.hpp"
#include "framework/io/compare.hpp"
#include "strew/error.hpp"

namespace strew::detail {

/// A fault in the deck or the command line, found before anything runs.
class DeckError : public Error {
 public:
  using Error::Error;
};

struct IndexOperand {
  std::string key;
  std::optional<Operand> operand;  ///< empty for a colon
};

struct Step {
  std::string name;
  const Operator* op = nullptr;
  std::map<std::string, Operand> values;  ///< input, src, weights, mask, grad
  std::vector<IndexOperand> indices;
  StepOptions options;
  std::vector<std::string> results;  ///< NAME and its winners, or NAME/OPERAND for each gradient
  std::map<std::string, Operand> expect;  ///< by result
  Tolerance tolerance;
  std::optional<std::int64_t> repeat;

  bool save = true;

  [[nodiscard]] bool is_backward() const { return values.contains("grad"); }

  /// The source of every operand that has this kind of source, those of `expect` too.
  template <class Source>
  [[nodiscard]] std::vector<Source> sources() const {
    std::vector<Source> found;
    const auto add = [&](const Operand& operand) {
      if (const auto* source = std::get_if<Source>(&operand.source)) found.push_back(*source);
    };
    for (const auto& entry : values) add(entry.second);
    for (const auto& entry : indices) {
      if (entry.operand) add(*entry.operand);
    }
    for (const auto& entry : expect) add(entry.second);
    return found;
  }
};

struct Deck {
  std::filesystem::path path;
  std::filesystem::path output;  ///< empty if the deck names none
  std::vector<Step> steps;
};

/// Reads and checks a deck without opening its data. Throws DeckError.
Deck read_deck(const std::filesystem::path& path, const Registry& registry);

}  // namespace strew::detail
