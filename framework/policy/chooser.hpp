#pragma once

// Pure functions from a problem and a device to a strategy, its parameters and the reason.

#include <string_view>

#include "framework/policy/geometry.hpp"
#include "strew/options.hpp"

namespace strew::detail {

/// How threads can share one list: not at all, after a count of it, or freely.
enum class Chunking : std::uint8_t { none, ordered, free };

/// A lowered problem: in each of `slices`, `count` indices pick among `extent` rows of `width`.
struct Features {
  int64_t element_bytes = 4;
  int64_t slices = 1;
  int64_t count = 1;
  int64_t extent = 1;
  int64_t width = 1;
  bool contiguous_rows = true;  ///< unit column strides on both sides
  bool packed_list = true;      ///< rows of the result or source follow each other with no gap

  int64_t alignment = 4;  ///< a power of two that divides the address and the size of every row

  // Gathers only.
  int64_t table_bytes = 0;  ///< how much of the table one slice can read

  // Scatters only.
  /// Slices in a row whose indices lie closer together than those of one list, as along dimension
  /// 0.
  int64_t interleaved = 1;
  bool index_per_slice = false;  ///< each slice has indices of its own
  bool even_source = true;       ///< one stride leads through the source
  bool even_destination = true;  ///< every key up to `extent` is a row
  bool looks_sorted = false;
  bool has_hot_keys = false;
  bool has_frequent_keys = false;
  bool has_dominant_key = false;
  bool works_in_place = false;   ///< an element of the destination can hold its running result
  bool may_need_runs = false;    ///< a list may exceed one run, and that would show in the result
  bool may_be_direct = true;     ///< false once the lists have proved too long for `direct`
  bool is_grouped = false;       ///< a plan has sorted the indices already
  bool must_fold = false;        ///< only the groups are at hand, not the indices
  bool has_fast_kernels = true;  ///< the reduction has team kernels for wide rows
  bool may_stage = true;         ///< and one for scalars
  bool has_atomic = false;  ///< the order is free, and an atomic operation can form the reduction
  Chunking chunking = Chunking::none;
  bool keeps_last = false;  ///< the reduction is `assign`
};

inline int64_t row_bytes(const Features& f) { return f.width * f.element_bytes; }
inline int64_t row_cost(const Features& f) { return row_bytes(f) + threshold::row_overhead_bytes; }
/// An accumulator and its counter.
inline int64_t accumulator_bytes(const Features& f) { return 2 * max(f.element_bytes, 4); }

inline constexpr std::string_view tuned_reason = "tuned";

struct Choice {
  Strategy strategy = Strategy::automatic;
  std::string_view reason{};
  bool by_teams = false;                 ///< TeamPolicy kernels run it
  FoldKernel fold = FoldKernel::narrow;  ///< which of them folds groups
  int64_t grain = 1;                     ///< rows per task
  int64_t workers = 1;  ///< tasks of a kernel that needs scratch for each, or chunks of a sort
  int64_t owners = 1;   ///< `direct` and `streamed`: tasks that share the rows of one slice
  int64_t band = 1;     ///< `streamed`: interleaved slices that are taken together

  int64_t lookahead = 0;   ///< rows to prefetch ahead
  int64_t word_bytes = 0;  ///< what one lane of a team moves
  bool bypass_cache = false;
  int digit_bits = 0;                 ///< per pass of the sort
  bool has_64_bit_positions = false;  ///< the sort needs 64-bit keys and positions
  int bin_bits = 0;                   ///< `binned`: log2 of the destinations per bin
  int64_t tile = 0;                   ///< `binned`: indices that are binned together
};

/// `lists` stands for the gradients of reductions, and winners.
enum class Direction : std::uint8_t { gather, scatter, gradient };

/// Why the strategy cannot run this problem; empty if it can.
std::string_view why_illegal(Direction direction, Strategy strategy, const Features& features);

/// `forced` wins over a tuning record, and that over the heuristic. Throws ArgumentError if
/// `forced` is not legal. A scatter comes here through `choose_scatter`, which finds its features.
Choice choose(Direction direction, const Features& features, const DeviceProfile& device,
              Strategy forced = Strategy::automatic);

/// For grouping `count` keys, whatever is then done with the groups.
Choice choose_sort(int64_t count, int64_t extent, const DeviceProfile& device);

/// The widest word in which rows can be moved.
int64_t word_bytes_for(const Features& features);

/// Whether a scatter with this strategy works on groups.
constexpr bool folds_groups(Strategy strategy) {
  return strategy >= Strategy::scalar && strategy <= Strategy::team;
}

constexpr std::string_view policy_of(const Choice& choice) {
  return choice.by_teams ? "TeamPolicy" : "RangePolicy";
}

}  // namespace strew::detail
