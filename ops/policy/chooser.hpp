#pragma once

// Pure functions from a problem and a device to a strategy, its parameters and the reason.

#include <string_view>

#include "ops/policy/geometry.hpp"
#include "strew/options.hpp"

namespace strew::detail {

/// Whether the strategy `chunked` can split the indices among threads: not at all; in fixed order,
/// after a pass that counts them; or freely, because the order does not matter.
enum class Chunking : std::uint8_t { none, ordered, free };

/// What the chooser knows of a problem: in each of `slices` slices, `count` indices pick among
/// `extent` rows of `width` elements.
struct Features {
  int64_t element_bytes = 4;
  int64_t slices = 1;
  int64_t count = 1;
  int64_t extent = 1;
  int64_t width = 1;
  bool contiguous_rows = true;  ///< the column stride is 1 in both operands
  bool packed_list = true;      ///< the dense operand's rows are adjacent in memory
  bool packed_corners = false;  ///< they are so along a list's first dimension, as in LayoutLeft

  int64_t alignment = 4;  ///< a power of two that divides the address and the size of every row

  // Gathers only.
  int64_t table_bytes = 0;  ///< how much of the table one slice can read

  // Scatters only.
  /// How many consecutive slices have their indices interleaved in memory, as in an element-wise
  /// scatter along dimension 0. It is 1 if they are not.
  int64_t interleaved = 1;
  bool index_per_slice = false;         ///< each slice has indices of its own
  bool source_is_evenly_spaced = true;  ///< the source's rows are evenly spaced
  bool source_is_periodic = true;       ///< they are, or their spacing soon repeats
  bool every_key_is_a_row = true;       ///< every key below `extent` is a row of the table
  // From a sample of the indices; thresholds.hpp defines hot, frequent and dominant.
  bool looks_sorted = false;
  bool has_hot_keys = false;
  bool has_frequent_keys = false;
  bool has_dominant_key = false;
  double spread = 1;  ///< the share of the keys that lie within the span of one block of them
  bool works_in_place = false;      ///< an element of the destination can hold its running result
  bool works_with_lengths = false;  ///< it can only if the lengths of the lists are known
  bool may_need_runs = false;       ///< a list may exceed one run, which would affect the rounding
  bool has_long_list = false;       ///< a count or a plan could not rule that out
  bool has_identity = true;         ///< a run can start from an element that changes no result
  bool is_grouped = false;          ///< a plan has sorted the indices already
  bool has_short_groups = false;    ///< its exact sums can each take a lane of a vector
  bool has_segments = false;        ///< it has shared them among owners, for `direct`
  bool has_only_groups = false;     ///< only groups are available, not the indices
  bool has_fast_kernels = true;     ///< the reduction is common enough to have specialised kernels
  bool has_staged_kernel = true;    ///< it has a team kernel that stages scalars in scratch memory
  bool is_any_order = false;
  bool has_atomic = false;  ///< atomic operations give a result that the order allows
  Chunking chunking = Chunking::none;
  bool keeps_last = false;  ///< the reduction is `assign`
  bool is_exact = false;    ///< it is a floating sum or mean in exact order
};

inline int64_t row_bytes(const Features& f) { return f.width * f.element_bytes; }
inline int64_t row_cost(const Features& f) { return row_bytes(f) + threshold::row_overhead_bytes; }
/// The size of one destination's running result plus its count.
inline int64_t accumulator_bytes(const Features& f) { return 2 * max(f.element_bytes, 4); }

/// Whether a block of indices names rows from only a small part of the table, as in a mesh.
inline bool is_banded(const Features& f) { return f.spread < 0.5; }

/// Whether `binned` can take `width` elements for each index, and not only scalars.
inline bool can_bin_rows(const Features& f, int64_t width) {
  return f.works_in_place && (f.has_identity || !f.may_need_runs) &&
         width * f.element_bytes <= threshold::binned_row_bytes;
}

/// Whether `direct` can afford a counter for each row, with which it ends runs.
inline bool can_end_runs_in_place(const Features& f) {
  return f.has_identity && f.extent <= f.count * threshold::lengths_per_index;
}

/// The most sums that the threads of an exact `chunked` may keep between them. It bounds their
/// memory by that of the operands.
inline int64_t exact_sum_budget(const Features& f) {
  return f.slices * f.width * (f.count + threshold::exact_copies * f.extent);
}

inline constexpr std::string_view tuned_reason = "tuned";

struct Choice {
  Strategy strategy = Strategy::automatic;
  std::string_view reason{};
  bool by_teams = false;                 ///< it runs as TeamPolicy kernels
  FoldKernel fold = FoldKernel::narrow;  ///< the team kernel that reduces groups
  int64_t grain = 1;                     ///< rows per task
  int64_t workers = 1;  ///< tasks of a kernel that needs scratch for each, or chunks of a sort
  int64_t band = 1;     ///< `streamed`: interleaved slices that are taken together

  // `direct`; `binned` uses `joint_slices` and `has_runs` too
  int64_t owners = 1;            ///< tasks that share the rows of one slice
  int64_t joint_slices = 1;      ///< slices that are updated in one pass over their indices
  bool surveys = false;          ///< a first pass finds the span of each block of indices
  bool has_runs = false;         ///< it has to end runs
  bool counts_lists = false;     ///< each owner first finds the lengths of its lists
  bool copies_rows = false;      ///< each owner works on a copy of its rows
  bool counts_in_words = false;  ///< and not in bytes, to find where runs end
  bool rows_are_cached = false;

  int64_t lookahead = 0;   ///< rows to prefetch ahead
  int64_t word_bytes = 0;  ///< what one lane of a team moves
  bool bypass_cache = false;
  int digit_bits = 0;                 ///< per pass of the sort
  bool has_64_bit_positions = false;  ///< the sort needs 64-bit keys and positions
  int bin_bits = 0;                   ///< `binned`: log2 of the destinations per bin
  int64_t bin_page = 0;               ///< `binned`: the contributions in a page
};

/// `gradient` covers the kernels for the gradients of reductions and for winners.
enum class Direction : std::uint8_t { gather, scatter, gradient };

/// Why the strategy cannot run this problem; empty if it can.
std::string_view why_illegal(Direction direction, Strategy strategy, const Features& features);

/// `forced` overrides a tuning record, which overrides the heuristic. Throws ArgumentError if
/// `forced` is not legal. Scatters call this through `choose_scatter`, which finds their features.
Choice choose(Direction direction, const Features& features, const DeviceProfile& device,
              Strategy forced = Strategy::automatic);

/// The parameters of the sort that groups `count` keys below `extent`.
Choice choose_sort(int64_t count, int64_t extent, const DeviceProfile& device);

/// The widest word in which rows can be moved.
int64_t word_bytes_for(const Features& features);

/// Whether a scatter with this strategy sorts its contributions into groups and reduces those.
constexpr bool is_sorting_strategy(Strategy strategy) {
  return strategy >= Strategy::scalar && strategy <= Strategy::team;
}

constexpr std::string_view policy_of(const Choice& choice) {
  return choice.by_teams ? "TeamPolicy" : "RangePolicy";
}

}  // namespace strew::detail
