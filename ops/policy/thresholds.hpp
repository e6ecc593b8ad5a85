#pragma once

// The limits and tuning constants of the chooser and the kernels. None of them changes a result.
// The CMake option STREW_THRESHOLDS sets any of them.

#include <initializer_list>
#include <string_view>
#include <utility>

#include "ops/core/portable.hpp"
#include "strew/config.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define STREW_THRESHOLD(Type, name, standard) \
  inline constexpr Type name = static_cast<Type>(configured(#name, standard))

namespace strew::detail::threshold {

constexpr int64_t configured([[maybe_unused]] std::string_view name, int64_t standard) {
  using Setting = std::pair<std::string_view, int64_t>;
  for (const Setting& setting : std::initializer_list<Setting>{STREW_THRESHOLDS}) {
    if (setting.first == name) return setting.second;
  }
  return standard;
}

/// Host work below this many bytes runs on the calling thread: a launch would cost more.
STREW_THRESHOLD(int64_t, inline_bytes, 96 << 10);
/// Host tasks per thread, so that a slow thread does not hold up the rest.
STREW_THRESHOLD(int64_t, tasks_per_thread, 8);
/// What a row costs beside its own bytes when sizing tasks: an index and a share of a cache line.
STREW_THRESHOLD(int64_t, row_overhead_bytes, 16);

/// Indices that a host kernel checks at a time, and the most in a page of `binned`.
STREW_THRESHOLD(int64_t, key_block, 256);
/// How many items ahead a kernel prefetches an array that it reads in order.
STREW_THRESHOLD(int64_t, read_ahead, key_block + 64);
/// The same, in bytes, for each of many arrays that it reads side by side, such as the columns in
/// LayoutLeft.
STREW_THRESHOLD(int64_t, stream_ahead_bytes, 512);
/// How many parts of the indices a pass that only checks them reads side by side.
STREW_THRESHOLD(int64_t, read_streams, 2);
/// The prefetch distance: at most this many rows, and about this many bytes.
STREW_THRESHOLD(int64_t, prefetch_rows, 64);
STREW_THRESHOLD(int64_t, prefetch_bytes, 4096);
/// `wide` consumes rows so fast that it must prefetch farther ahead.
STREW_THRESHOLD(int64_t, wide_prefetch_bytes, 12 << 10);
/// Of a longer row only this much is prefetched; the hardware picks up from there.
STREW_THRESHOLD(int64_t, prefetch_row_bytes, 1024);

/// The longest rows that are copied with moves of a fixed size, by `narrow` and `binned`.
STREW_THRESHOLD(int64_t, narrow_row_bytes, 64);
/// Up to this size, a row costs less to update at random than to sort.
STREW_THRESHOLD(int64_t, short_row_bytes, 128);
/// The longest rows that a `narrow` scatter takes.
STREW_THRESHOLD(int, narrow_scatter_width, 4);
/// Up to this width, a sink has a fixed-width loop for each common reduction.
STREW_THRESHOLD(int, narrow_sum_width, 8);
/// Rows up to this many columns wider than its widest such loop are taken in several passes.
STREW_THRESHOLD(int, extra_pass_columns, 2);
/// The bytes of accumulators that `wide` holds in registers.
STREW_THRESHOLD(int, wide_fold_bytes, 256);
/// How many runs of sorted scalars one thread reduces at the same time.
STREW_THRESHOLD(int, runs_side_by_side, 8);
/// Rows with more columns than this are split among tasks.
STREW_THRESHOLD(int64_t, fold_task_columns, 16 << 10);
/// If a reduction's partial results would take the workspace beyond `workspace_per_index` bytes per
/// index, it is done in slabs, whose widths are multiples of `slab_columns`.
STREW_THRESHOLD(int64_t, workspace_per_index, 24);
STREW_THRESHOLD(int64_t, slab_columns, 64);
/// Gradients, winners and exact sums process `list_block` columns of a run at a time, and
/// prefetch `list_lookahead` members ahead.
STREW_THRESHOLD(int64_t, list_block, 128);
STREW_THRESHOLD(int64_t, list_lookahead, 24);
/// A gather buffers this many bytes before it writes them with non-temporal stores.
STREW_THRESHOLD(int64_t, staging_bytes, 1024);
/// Slices with at most this many indices are read several at a time.
STREW_THRESHOLD(int64_t, short_list, 32);

/// With more destinations per index than this, an update is sparse.
STREW_THRESHOLD(int64_t, destinations_per_index, 4);
/// An exact `chunked` beats a sort if its memory budget allows one in this many threads to work.
STREW_THRESHOLD(int64_t, exact_thread_share, 4);
/// `streamed` is chosen if it can read at least this many slices together.
STREW_THRESHOLD(int64_t, min_band, 8);
/// How many bytes of indices can be checked in the time it takes to back up one byte of the
/// destination.
STREW_THRESHOLD(int64_t, backup_cost, 3);
/// With more slices than this, one sort that serves them all beats binning each.
STREW_THRESHOLD(int64_t, binned_slices, 4);
/// From this mean list length on, a plan's groups can beat the strategies that do not sort.
STREW_THRESHOLD(int64_t, grouped_mean_list, 8);
/// A thread of `binned` keeps a page for each bin in cache. These are the most bins, and the fewest
/// contributions in a page.
STREW_THRESHOLD(int64_t, max_bins, 4096);
STREW_THRESHOLD(int64_t, min_bin_page, 32);
/// A thread gets between half this many bins and this many, unless the cache asks for more.
STREW_THRESHOLD(int64_t, bins_per_thread, 4);
STREW_THRESHOLD(int64_t, min_bin_rows, 16);

/// `chunked` needs `free_chunk_list` contributions per thread and destination if the order does not
/// matter. Otherwise it needs `ordered_chunk_list` times the number of other threads, because a
/// single thread joins the runs that cross chunks.
STREW_THRESHOLD(int64_t, free_chunk_list, 4);
STREW_THRESHOLD(int64_t, ordered_chunk_list, 640);
/// In exact order it may keep this many sums for each destination, besides one for each
/// contribution.
STREW_THRESHOLD(int64_t, exact_copies, 4);

/// `direct` updates up to this many slices that share their indices in one pass.
STREW_THRESHOLD(int64_t, joint_slices, 8);
/// The average number of owners that may read a block of indices before binning is cheaper; the row
/// bytes that allow one more owner; and the limit, which also applies with a plan or without
/// binning.
STREW_THRESHOLD(int64_t, owners_per_block, 2);
STREW_THRESHOLD(int64_t, row_bytes_per_owner, 8);
STREW_THRESHOLD(int64_t, most_owners_per_block, 12);
/// The keys sampled per owner, to balance the owners' row ranges.
STREW_THRESHOLD(int64_t, draws_per_owner, 64);
/// From this mean list length on, a thread works on a copy of its rows.
STREW_THRESHOLD(int64_t, copied_mean_list, 64);
/// From this mean list length on, a plan with long lists makes each run a destination.
STREW_THRESHOLD(int64_t, numbered_mean_list, 32);
/// Up to this many rows per index, `direct` can afford a byte for each row, to count its list.
STREW_THRESHOLD(int64_t, lengths_per_index, 16);
/// Up to this mean list length, sorted indices are faster to apply in place than to group.
STREW_THRESHOLD(int64_t, sorted_mean_list, 16);
/// To prove that no list exceeds one run, `direct` counts the keys. It uses one counter for every
/// `keys_per_counter` indices, and at least `min_counters`.
STREW_THRESHOLD(int64_t, keys_per_counter, 64);
STREW_THRESHOLD(int64_t, min_counters, 4096);
/// No row is prefetched for a block of keys whose rows seem to lie in a band this wide.
STREW_THRESHOLD(int64_t, close_bytes, 256 << 10);

/// Lists of at least `sampled_count` indices are sampled for order and skew.
STREW_THRESHOLD(int64_t, sampled_count, 32 << 10);
STREW_THRESHOLD(int, sample_size, 256);
/// How many blocks of indices tell whether a list is banded.
STREW_THRESHOLD(int64_t, sampled_blocks, 16);
/// The most hot destinations that get bins of their own.
STREW_THRESHOLD(int, max_hot_keys, 4);

/// A sort makes a group for every row, even an empty one, if that needs at most
/// `counters_per_index` counters per index. On a CPU the extent must also be at most
/// `counting_sort_extent`.
STREW_THRESHOLD(int64_t, counters_per_index, 2);
STREW_THRESHOLD(int64_t, counting_sort_extent, 2 << 20);
/// With more counters than this, the sort prefetches them.
STREW_THRESHOLD(int64_t, cached_counters, 128 << 10);
/// Bits per pass of the radix sort, for long chunks and for short ones.
STREW_THRESHOLD(int, host_digit_bits, 11);
STREW_THRESHOLD(int, small_digit_bits, 8);

/// The largest team. Kernels are compiled with this launch bound.
STREW_THRESHOLD(int, max_team_size, 256);
/// The register budget of a lane: for most kernels, for heavier ones, and for the heaviest.
STREW_THRESHOLD(int, lane_registers, 64);
STREW_THRESHOLD(int, more_lane_registers, 80);
STREW_THRESHOLD(int, most_lane_registers, 128);
/// With more tiles than this, each team loops over several.
STREW_THRESHOLD(int64_t, max_league, 1 << 22);
/// On a CPU, at most this many threads share the lanes of a team.
STREW_THRESHOLD(int, host_team_threads, 4);
/// The words that a lane of a gather, an atomic scatter or an element-wise kernel takes.
STREW_THRESHOLD(int, items_per_lane, 4);
/// The bytes of keys that one lane reads per item of a scan.
STREW_THRESHOLD(int64_t, scan_chunk_bytes, 32);

/// From this many indices on, each lane of a reduction takes more columns and loads fewer rows
/// ahead. There are then enough runs to saturate memory, even if all have one destination.
STREW_THRESHOLD(int64_t, many_indices, 200'000);
/// The rows that a lane loads ahead and the columns that it takes, below `many_indices` and from
/// there on.
STREW_THRESHOLD(int, fold_depth, 8);
STREW_THRESHOLD(int, wide_lane_columns, 2);
STREW_THRESHOLD(int, many_fold_depth, 4);
STREW_THRESHOLD(int, many_lane_columns, 4);
/// Lists of at least this many scalars are staged in a team's scratch.
STREW_THRESHOLD(int64_t, staged_count, 512);
STREW_THRESHOLD(int, staged_per_lane, 8);
/// Rows of at least this many columns are staged for the gradients of weights.
STREW_THRESHOLD(int64_t, staged_columns, 16);
/// More scratch than this would leave room for too few teams on a multiprocessor.
STREW_THRESHOLD(int64_t, team_scratch_bytes, 20 << 10);

/// Beyond this mean length of a list, atomics would be dominated by contention.
STREW_THRESHOLD(int64_t, atomic_mean_list, 4096);
/// An exact sum takes an atomic for every four bytes that an index adds, and on an H100 sorting the
/// index costs about as much as six of them.
STREW_THRESHOLD(int64_t, exact_atomic_row_bytes, 24);
/// It also needs cells of up to 6.5 times the table's size. With at most this many bytes of table
/// for each index, they take no more memory than a sort and a copy of the table.
STREW_THRESHOLD(int64_t, exact_atomic_table_bytes, 4);

/// The most chunks of the portable sort on a GPU, and the fewest items in each.
STREW_THRESHOLD(int64_t, gpu_chunks, 4096);
STREW_THRESHOLD(int64_t, gpu_chunk_items, 256);

static_assert(max_team_size % 64 == 0 && max_team_size <= 1024,
              "a team is whole warps of 32 or 64 lanes, and at most 1024 lanes");

}  // namespace strew::detail::threshold

#undef STREW_THRESHOLD
