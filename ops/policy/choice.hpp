#pragma once

// What the chooser tells the kernels.

#include <string_view>

#include "ops/policy/features.hpp"
#include "ops/policy/geometry.hpp"

namespace strew::detail {

struct Choice {
  Strategy strategy = Strategy::automatic;
  std::string_view reason{};
  bool by_teams = false;                 ///< it runs as TeamPolicy kernels
  FoldKernel fold = FoldKernel::narrow;  ///< the team kernel that reduces groups
  int64_t grain = 1;                     ///< rows per task
  int64_t workers = 1;     ///< tasks of a kernel that needs scratch for each, or chunks of a sort
  int64_t lookahead = 0;   ///< rows to prefetch ahead
  int64_t word_bytes = 0;  ///< what one lane of a team moves
  bool bypass_cache = false;

  // The sort.
  int digit_bits = 0;  ///< per pass
  bool has_64_bit_positions = false;

  // The sinks of `direct`, `binned` and `streamed`.
  bool has_runs = false;        ///< they count each row's items, to end its runs
  bool counts_in_words = true;  ///< their counters have 32 bits instead of 8
  bool copies_rows = false;     ///< each works on a copy of its rows
  bool rows_are_cached = true;

  int64_t owners = 1;        ///< `direct`: tasks that share the rows of one slice
  bool surveys = false;      ///< `direct`: a first pass finds the span of each block of indices
  int64_t joint_slices = 1;  ///< slices that are updated in one pass over their indices
  int64_t band = 1;          ///< `streamed`: slices that are taken together
  int bin_bits = 0;          ///< `binned`: log2 of the destinations per bin
  int64_t bin_page = 0;      ///< `binned`: the contributions in a page
};

/// A bin stores its keys in 16 bits.
inline constexpr int max_bin_bits = 16;

/// Whether a scatter with this strategy sorts its contributions into groups and reduces those.
constexpr bool is_sorting_strategy(Strategy strategy) {
  return strategy >= Strategy::scalar && strategy <= Strategy::team;
}

constexpr std::string_view policy_of(const Choice& choice) {
  return choice.by_teams ? "TeamPolicy" : "RangePolicy";
}

}  // namespace strew::detail
