#pragma once

// Every limit and tuning constant of the chooser and the kernels. None of them changes a result.

#include "framework/core/portable.hpp"

namespace strew::detail::threshold {

/// Host work below this many bytes runs on the calling thread: a launch would cost more.
inline constexpr int64_t inline_bytes = 96 << 10;
/// Host tasks per thread, so that a slow thread does not hold up the rest.
inline constexpr int64_t tasks_per_thread = 8;
/// What a row costs beside its own bytes when sizing tasks: an index and a share of a cache line.
inline constexpr int64_t row_overhead_bytes = 16;

/// Indices that a host kernel checks at a time.
inline constexpr int64_t key_block = 256;
/// How many items ahead of its use a list is prefetched.
inline constexpr int64_t read_ahead = key_block + 64;
/// The most rows, and the bytes, that a kernel prefetches ahead.
inline constexpr int64_t prefetch_rows = 64;
inline constexpr int64_t prefetch_bytes = 4096;
/// `wide` folds its rows so fast that it must look farther.
inline constexpr int64_t wide_prefetch_bytes = 12 << 10;
/// Of a longer row only this much is prefetched; the hardware picks up from there.
inline constexpr int64_t prefetch_row_bytes = 1024;

/// The longest rows that `narrow` takes.
inline constexpr int64_t narrow_gather_bytes = 64;
inline constexpr int narrow_scatter_width = 4;
/// Accumulators that `wide` and `strided` hold in registers, and by what factor the blocks shrink
/// for the rest of a row.
inline constexpr int wide_fold_bytes = 256;
inline constexpr int strided_fold_bytes = 64;
inline constexpr int fold_block_step = 2;
/// Rows wider than this are shared among tasks.
inline constexpr int64_t fold_task_columns = 16 << 10;
/// Gradients and winners take this many columns of a run at a time, and prefetch so many members
/// ahead.
inline constexpr int64_t list_patch = 128;
inline constexpr int64_t list_lookahead = 24;
/// A gather assembles this much before it writes past the cache.
inline constexpr int64_t staging_bytes = 1024;
/// Slices with at most this many indices are read several at a time.
inline constexpr int64_t short_list = 32;

/// `streamed` and `binned` visit every destination, so they need an index for each few of them.
inline constexpr int64_t destinations_per_index = 4;
/// Up to this many threads, one stream over cached destinations beats sorting or binning first.
inline constexpr int64_t few_threads = 4;
/// Bytes of indices that can be checked in the time it takes to copy one of the destination.
inline constexpr int64_t backup_cost = 3;
/// With more slices than this, one sort that serves them all beats binning each.
inline constexpr int64_t binned_slices = 4;
/// From this mean length of a list on, folding a plan's groups of scalars beats binning them anew.
inline constexpr int64_t grouped_mean_list = 8;
/// A bin's keys are 16 bits wide, and a tile writes to all bins at once.
inline constexpr int max_bin_bits = 16;
inline constexpr int64_t max_bins = 4096;
inline constexpr int64_t min_tile = 16 << 10;
inline constexpr int64_t tile_items_per_bin = 128;
inline constexpr int64_t prefetch_tiles = 2;

/// `direct` is tried up to this mean length of a list; beyond it, some list will exceed a run.
inline constexpr int64_t direct_mean_list = 128;
/// Its proof that none does has this many indices per counter, and at least so many counters.
inline constexpr int64_t keys_per_counter = 64;
inline constexpr int64_t min_counters = 4096;
/// Up to this size, a row costs less to update at random than to sort.
inline constexpr int64_t direct_row_bytes = 128;

/// Lists of at least `sampled_count` indices are sampled for order and skew.
inline constexpr int64_t sampled_count = 32 << 10;
inline constexpr int sample_size = 256;
/// A destination with this many of the samples is hot, and is reduced by all threads together.
inline constexpr int hot_samples = 16;
/// One with this many probably has a list of more than one run.
inline constexpr int frequent_samples = 4;
inline constexpr int max_hot_keys = 4;

/// One counting pass sorts when it needs at most this many counters per index, and in all.
inline constexpr int64_t counters_per_index = 2;
inline constexpr int64_t counting_sort_extent = 2 << 20;
inline constexpr int64_t cached_counters = 128 << 10;
inline constexpr int host_digit_bits = 11;
inline constexpr int small_digit_bits = 8;

inline constexpr int gpu_team_size = 256;
inline constexpr int64_t gpu_items_per_lane = 4;
inline constexpr int64_t gpu_fold_grain = 16;
inline constexpr int64_t gpu_sort_chunks = 4096;
inline constexpr int64_t gpu_sort_grain = 256;
/// A league size is an int; larger launches loop.
inline constexpr int64_t max_league = 1 << 22;
inline constexpr int64_t max_word_bytes = 16;

}  // namespace strew::detail::threshold
