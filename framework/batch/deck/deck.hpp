#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "framework/batch/deck/operand.hpp"
#include "framework/batch/operators/registry.hpp"
#include "framework/io/tensors/compare.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {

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
  std::map<std::string, Operand> expect;        ///< by result
  std::map<std::string, DatasetSource> golden;  ///< by result, from --expect
  Tolerance tolerance;
  std::optional<std::int64_t> repeat;
  bool save = true;
  std::optional<std::int64_t> times;  ///< set for a loop
  std::vector<Step> body;
  std::set<std::string> given_keys;  ///< the keys that the deck sets explicitly
  std::string place;                 ///< FILE:LINE
  std::string resolved;              ///< as TOML, with absolute paths and defaults

  [[nodiscard]] bool is_backward() const { return values.contains("grad"); }

  /// The sources of type `Source` among the step's operands and expected values. For a loop, also
  /// what its body reads from outside.
  template <class Source>
  [[nodiscard]] std::vector<Source> sources() const {
    std::vector<Source> found;
    const auto add = [&](const Operand& operand) {
      for (Source& source : operand.sources<Source>()) found.push_back(std::move(source));
    };
    for (const auto& entry : values) add(entry.second);
    for (const auto& entry : indices) {
      if (entry.operand) add(*entry.operand);
    }
    for (const auto& entry : expect) add(entry.second);
    for (const auto& entry : golden) add({entry.second});
    std::set<std::string> local{name};
    for (const Step& step : body) {
      for (Source& source : step.sources<Source>()) {
        if constexpr (std::is_same_v<Source, ResultSource>) {
          if (local.contains(source.name)) continue;
        }
        found.push_back(std::move(source));
      }
      local.insert(step.results.begin(), step.results.end());
    }
    return found;
  }
};

struct Deck {
  std::filesystem::path path;
  std::filesystem::path output;  ///< empty if the deck names none
  std::vector<Step> steps;
};

/// What the command line changes.
struct DeckChanges {
  std::vector<std::string> overrides{};  ///< each a STEP.KEY=VALUE
  std::optional<Tolerance> tolerance{};  ///< for the steps that have none
};

/// Reads and checks a deck without opening its data. Throws DeckError or ResourceError.
Deck read_deck(const std::filesystem::path& path, const Registry& registry,
               const DeckChanges& changes = {});

/// A deck of the same steps that runs from any folder.
std::string resolved_text(const Deck& deck);

/// The deck file, and every file that holds data of its datasets.
std::vector<std::filesystem::path> files_read_by(const Deck& deck);

}  // namespace strew::detail
