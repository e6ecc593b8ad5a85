// Fills the bins of bins.hpp with a counting sort of each tile: count the contributions of each
// bin, turn the counts into offsets, and copy each contribution to its place. `collect_hot_values`
// then concatenates the pieces of each hot key's bin.

#include "ops/kernels/reduce/cpu/streaming/bins.hpp"

#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/common/streaming_stores.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/scan.hpp"

namespace strew::detail {
namespace {

template <class W>
struct FillBins {
  using Entry = BinEntry<sizeof(W)>;

  Bins bins;
  KeyList keys;
  const W* source;
  int64_t step;
  int64_t tiles_per_worker;
  bool bypass_cache;
  // Scratch arrays, with one part for each worker.
  std::uint32_t* all_tags;
  std::uint32_t* all_cursors;
  int64_t cursors_per_worker;
  Entry* all_staging;
  std::int32_t* all_positions;

  /// A tile's positions, split into those of the dominant (most frequent) key and the others. That
  /// key is handled apart because each increment of its counter would wait for the one before.
  struct DominantSplit {
    std::int32_t* dominant;
    std::int32_t* others;
    int64_t count = 0;  ///< the length of `dominant`
  };

  STREW_FUNCTION void operator()(int64_t worker) const {
    std::uint32_t* const tags = all_tags + worker * bins.tile;
    std::uint32_t* const cursors = all_cursors + worker * cursors_per_worker;
    const Range tiles = task_range(worker, tiles_per_worker, bins.tiles);
    for (int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      const Range range = task_range(tile, bins.tile, keys.count);
      Entry* const entries = static_cast<Entry*>(bins.entries) + range.first;
      Entry* const staging = bypass_cache ? all_staging + worker * bins.tile : entries;
      std::int32_t* const positions = all_positions + worker * 2 * (bins.tile + filter_padding);
      DominantSplit split{positions, positions + bins.tile + filter_padding};
      count(range, tags, cursors, split);
      std::uint32_t* const bounds = bins.bounds + tile * bins.bounds_per_tile();
      std::uint32_t start = 0;
      for (int64_t bin = 0; bin < bins.bounds_per_tile(); ++bin) {
        bounds[bin] = start;
        start += cursors[bin];
        cursors[bin] = bounds[bin];
      }
      place(range, tags, cursors, staging, split);
      if (bypass_cache) stream_bytes(entries, staging, range.size() * bytes_of<Entry>);
    }
    finish_streaming();
  }

  /// Gives each contribution a tag, and counts the tags of each bin, which is `tag >> bits`. The
  /// tag is the key itself, except that hot keys and skipped indices get tags in their own bins.
  STREW_INLINE void count(Range range, std::uint32_t* tile_tags, std::uint32_t* counts,
                          DominantSplit& split) const {
    const int bits = bins.bits;
    const auto tag_of = [&](int64_t bin) { return static_cast<std::uint32_t>(bin << bits); };
    const std::uint32_t skipped_tag = tag_of(bins.ranges + bins.sample.hot_count);
    for (int64_t bin = 0; bin < bins.bounds_per_tile(); ++bin) counts[bin] = 0;
    keys.for_each_block(range, [&](Range part, const KeyBlock& block) {
      std::uint32_t* const tags = tile_tags + (part.first - range.first);
      const int64_t size = part.size();
      STREW_SIMD
      for (int64_t i = 0; i < size; ++i) {
        const auto key = static_cast<std::uint32_t>(block.keys[i]);
        tags[i] = key < skipped_tag ? key : skipped_tag;
      }
      for (int hot = 0; hot < bins.sample.hot_count; ++hot) {
        const auto key = static_cast<std::uint32_t>(bins.sample.hot_keys[hot]);
        const std::uint32_t tag = tag_of(bins.ranges + hot);
        STREW_SIMD
        for (int64_t i = 0; i < size; ++i) tags[i] = tags[i] == key ? tag : tags[i];
      }
      const auto values = ReadAhead::of(source, step * bytes_of<W>, part.first);
      const ReadAhead more_keys = keys.read_ahead_from(part.first);
      if (bins.sample.dominant < 0) {
        for_each_reading_ahead(size, more_keys, values,
                               [&](int64_t i) STREW_LAMBDA { ++counts[tags[i] >> bits]; });
        return true;
      }
      const int64_t first = part.first - range.first;
      std::int32_t* const others = split.others + (first - split.count);
      const int64_t found =
          split_by_tag(tags, size, tag_of(dominant_bin()), static_cast<std::int32_t>(first),
                       split.dominant + split.count, others);
      split.count += found;
      counts[dominant_bin()] += static_cast<std::uint32_t>(found);
      for (int64_t j = 0; j < size - found; ++j) {
        more_keys.fetch(others[j] - first);
        values.fetch(others[j] - first);
        ++counts[tile_tags[others[j]] >> bits];
      }
      return true;
    });
  }

  [[nodiscard]] STREW_INLINE int64_t dominant_bin() const {
    return bins.ranges + bins.sample.dominant;
  }

  /// Copies each contribution to the next free entry of its bin.
  STREW_INLINE void place(Range range, const std::uint32_t* tags, std::uint32_t* cursors,
                          Entry* entries, const DominantSplit split) const {
    const int bits = bins.bits;
    const std::uint32_t mask = (1U << bits) - 1;
    const int64_t value_step = step;
    const W* const values = source + range.first * step;
    const int64_t size = range.size();
    const auto place_one = [&](int64_t i) STREW_LAMBDA {
      const std::uint32_t tag = tags[i];
      Entry& entry = entries[cursors[tag >> bits]++];
      entry.key = static_cast<std::uint16_t>(tag & mask);
      copy_bytes(entry.value, values + i * value_step, sizeof(W));
    };
    if (bins.sample.dominant < 0) {
      STREW_UNROLL
      for (int64_t i = 0; i < size; ++i) place_one(i);
      return;
    }
    STREW_UNROLL
    for (int64_t j = 0; j < size - split.count; ++j) place_one(split.others[j]);
    Entry* const dominant_entries = entries + cursors[dominant_bin()];
    STREW_UNROLL
    for (int64_t j = 0; j < split.count; ++j)
      copy_bytes(dominant_entries[j].value, values + split.dominant[j] * value_step, sizeof(W));
  }
};

/// A prefix sum over the sizes of the hot bins' pieces. It gives each piece its offset in the
/// concatenated values, and each hot key its group.
struct ScanHotPieces {
  using value_type = int64_t;

  Bins bins;
  int64_t* starts;
  Groups groups;

  STREW_FUNCTION void operator()(int64_t piece, int64_t& running, bool is_final) const {
    const int64_t hot = piece / bins.tiles;
    const int64_t tile = piece % bins.tiles;
    if (is_final) starts[piece] = running;
    if (is_final && tile == 0) {
      groups.key.set(hot, bins.sample.hot_keys[hot]);
      groups.begin.set(hot, running);
    }
    running += bins.piece(tile, bins.ranges + hot).size();
    if (is_final && piece == groups.count * bins.tiles - 1) groups.begin.set(groups.count, running);
  }
};

template <class W>
struct CopyHotPieces {
  Bins bins;
  const int64_t* starts;
  W* values;

  STREW_FUNCTION void operator()(int64_t piece) const {
    const Range range = bins.piece(piece % bins.tiles, bins.ranges + piece / bins.tiles);
    const auto* const entries = static_cast<const BinEntry<sizeof(W)>*>(bins.entries) + range.first;
    W* const to = values + starts[piece];
    for (int64_t i = 0; i < range.size(); ++i) copy_bytes(to + i, entries[i].value, sizeof(W));
  }
};

}  // namespace

Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const Offsets& slice,
               const Sample& sample, const Choice& choice) {
  Workspace& workspace = runtime.workspace;
  Bins bins{.tile = choice.tile,
            .tiles = divide_up(problem.list.extent, choice.tile),
            .ranges = divide_up(problem.keys.extent, int64_t{1} << choice.bin_bits),
            .bits = choice.bin_bits,
            .sample = sample};
  bins.bounds = workspace.take<std::uint32_t>(bins.tiles * bins.bounds_per_tile());
  with_word(size_of(problem.dtype), [&](auto word) {
    using W = decltype(word);
    using Entry = BinEntry<sizeof(W)>;
    const int64_t cursors = private_stride<std::uint32_t>(bins.bounds_per_tile());
    bins.entries = workspace.take<Entry>(problem.list.extent);
    launch(runtime, "strew::bin", choice.workers,
           FillBins<W>{
               bins, problem.keys_of(slice), static_cast<const W*>(problem.dense) + slice.dense,
               problem.list.step.dense, divide_up(bins.tiles, choice.workers), choice.bypass_cache,
               workspace.take<std::uint32_t>(choice.workers * bins.tile),
               workspace.take<std::uint32_t>(choice.workers * cursors), cursors,
               workspace.take<Entry>(choice.bypass_cache ? choice.workers * bins.tile : 0),
               workspace.take<std::int32_t>(
                   sample.dominant < 0 ? 0 : choice.workers * 2 * (bins.tile + filter_padding))});
  });
  return bins;
}

HotValues collect_hot_values(Runtime& runtime, const Bins& bins, int64_t element_bytes) {
  Workspace& workspace = runtime.workspace;
  Groups groups{.count = bins.sample.hot_count};
  groups.key = Positions::take(workspace, groups.count, true);
  groups.begin = Positions::take(workspace, groups.count + 1, true);
  const int64_t pieces = groups.count * bins.tiles;
  auto* const starts = workspace.take<int64_t>(pieces);
  launch_scan(runtime, "strew::scan_hot", pieces, pieces, ScanHotPieces{bins, starts, groups});
  groups.members = runtime.fetch(static_cast<const int64_t*>(groups.begin.data) + groups.count);
  void* const values = workspace.take<std::byte>(groups.members * element_bytes);
  with_word(element_bytes, [&](auto word) {
    using W = decltype(word);
    launch(runtime, "strew::collect_hot", pieces,
           CopyHotPieces<W>{bins, starts, static_cast<W*>(values)});
  });
  return {groups, values};
}

}  // namespace strew::detail
