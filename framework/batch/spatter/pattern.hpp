#pragma once

// Spatter's notation for patterns.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace strew::detail {

// Far beyond any real trace, and small enough that no product of them overflows.
inline constexpr std::int64_t max_pattern_length = 1 << 22;
inline constexpr std::int64_t max_total_length = 1 << 25;
inline constexpr std::int64_t max_pattern_entry = std::int64_t{1} << 40;

struct ParsedPattern {
  std::vector<std::uint64_t> entries;  ///< before `boundary` applies
  std::optional<std::int64_t> delta{};
};

/// Takes UNIFORM, MS1, LAPLACIAN or a comma list. Throws ArgumentError.
ParsedPattern parse_pattern(const std::string& notation);

/// Throws ArgumentError unless the value is in the range.
std::int64_t within(std::int64_t value, const std::string& what, std::int64_t least,
                    std::int64_t most = max_pattern_entry);

}  // namespace strew::detail
