#pragma once

// What the chooser knows of a problem.

#include <algorithm>

#include "ops/policy/thresholds.hpp"
#include "strew/options.hpp"

namespace strew::detail {

/// `gradient` covers the kernels for the gradients of reductions and for winners.
enum class Direction : std::uint8_t { gather, scatter, gradient };

/// How the rows of a scatter's source are spaced, from the most regular to the least.
enum class Spacing : std::uint8_t {
  even,
  by_corners,  ///< periodic, and adjacent along the list's first dimension, as in LayoutLeft
  periodic,    ///< the spacing soon repeats
  irregular,
};

/// How large a share of the indices the most common key has.
enum class Skew : std::uint8_t {
  none,
  frequent,  ///< its list is probably longer than one run
  hot,       ///< all threads should reduce its list together
  dominant,  ///< its additions would form one latency-bound chain
};

/// A key has this skew if at least one in this many indices names it.
constexpr int64_t one_in(Skew skew) {
  return skew == Skew::dominant ? 4 : skew == Skew::hot ? 16 : 64;
}

/// Whether a list exceeds one run, in a reduction whose rounding that affects.
enum class Likelihood : std::uint8_t {
  none,
  possible,
  likely,  ///< a count of the indices, or a plan, could not rule it out
};

/// What a plan has prepared. The last two come with groups.
enum class Planned : std::uint8_t {
  nothing,
  groups,
  segments,      ///< it has shared the indices among owners, for `direct`
  short_groups,  ///< its lists are short enough to sum exactly, one per SIMD lane
};

/// Whether the strategy `chunked` can split the indices among threads: not at all; in fixed order,
/// after a pass that counts them; or freely, because the order does not matter.
enum class Chunking : std::uint8_t { none, ordered, free };

/// In each of `slices` slices, `count` indices pick among `extent` rows of `width` elements.
struct Features {
  int64_t element_bytes = 4;
  int64_t slices = 1;
  int64_t count = 1;
  int64_t extent = 1;
  int64_t width = 1;
  bool contiguous_rows = true;  ///< the column stride is 1 in both operands
  bool packed_list = true;      ///< the dense operand's rows are adjacent in memory
  int64_t alignment = 4;    ///< a power of two that divides the address and the size of every row
  int64_t table_bytes = 0;  ///< for a gather: how much of the table one slice can read

  // A scatter's layout.
  /// How many adjacent slices are best read together: those whose indices are interleaved in
  /// memory, as in an element-wise scatter along dimension 0, or that are too short for a sink
  /// each.
  int64_t band = 1;
  bool index_per_slice = false;  ///< each slice has indices of its own
  Spacing source = Spacing::even;
  bool every_key_is_a_row = true;  ///< every key below `extent` is a row of the table

  // Its indices, from a sample or a plan.
  bool looks_sorted = false;
  Skew skew = Skew::none;
  double spread = 1;  ///< the share of the keys that lie within the span of one block of them
  Likelihood long_list = Likelihood::none;
  Planned planned = Planned::nothing;
  bool has_only_groups = false;  ///< only groups are available, not the indices

  // Its reduction.
  Reduce reduce = Reduce::sum;
  Order order = Order::fixed;     ///< `exact` only for a floating sum or mean
  bool works_in_place = false;    ///< an element of the destination can hold its running result
  bool has_fast_kernels = true;   ///< it is common enough to have specialised kernels
  bool has_staged_kernel = true;  ///< it has a team kernel that stages scalars in scratch memory
  bool has_atomic = false;        ///< atomic operations give a result that the order allows
  Chunking chunking = Chunking::none;

  [[nodiscard]] int64_t row_bytes() const { return width * element_bytes; }
  [[nodiscard]] int64_t row_cost() const { return row_bytes() + threshold::row_overhead_bytes; }
  /// About the size of one element's running result plus its count.
  [[nodiscard]] int64_t accumulator_bytes() const { return 2 * max(element_bytes, 4); }
  /// The widest word in which rows can be moved.
  [[nodiscard]] int64_t word_bytes() const {
    return contiguous_rows ? std::clamp(alignment, element_bytes, max_word_bytes) : element_bytes;
  }

  [[nodiscard]] bool is_exact() const { return order == Order::exact; }
  [[nodiscard]] bool is_grouped() const { return planned != Planned::nothing; }
  [[nodiscard]] bool may_need_runs() const { return long_list != Likelihood::none; }
  /// Whether a block of indices names rows from only a small part of the table, as in a mesh.
  [[nodiscard]] bool is_banded() const { return spread < 0.5; }
  /// Whether it would cost too much to visit every destination.
  [[nodiscard]] bool is_sparse() const {
    return extent > count * threshold::destinations_per_index;
  }
};

}  // namespace strew::detail
