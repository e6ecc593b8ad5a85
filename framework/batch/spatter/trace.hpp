#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace strew::detail {

/// Iteration i touches the elements pattern[j] + delta * i of an array.
struct Accesses {
  std::vector<std::int64_t> pattern;
  std::int64_t delta = 0;

  [[nodiscard]] std::int64_t reach() const { return *std::ranges::max_element(pattern) + 1; }
  [[nodiscard]] std::int64_t extent(std::int64_t count) const {
    return reach() + delta * (count - 1);
  }
};

/// One entry of a Spatter file. Without `reads`, or without `writes`, iteration i uses row i % wrap
/// of a dense buffer in its place.
struct Trace {
  std::string name{};
  std::string kernel{};
  std::optional<Accesses> reads{};
  std::optional<Accesses> writes{};
  std::int64_t count = 0;
  std::int64_t wrap = 0;
  std::int64_t runs = 0;
  std::string fault{};  ///< why the entry cannot run; it names the entry and its key

  [[nodiscard]] std::int64_t length() const {
    return std::ssize((reads ? *reads : writes.value()).pattern);
  }
};

/// Both throw DeckError unless at least one entry can run.
std::vector<Trace> read_traces(const std::filesystem::path& path);
std::vector<Trace> parse_traces(std::istream& in, const std::string& origin);

}  // namespace strew::detail
