#pragma once

// The first pass of the strategy `binned`: a stable partition of scalar contributions into bins,
// each of which covers 2^bits consecutive destinations. The list is cut into tiles that fit in
// cache, and each tile is partitioned separately, so the indices are read from memory only once. A
// bin consists of one *piece* from each tile, in tile order.

#include "ops/kernels/reduce/cpu/streaming/reduce_unsorted.hpp"
#include "ops/kernels/reduce/reduce.hpp"

namespace strew::detail {

/// A contribution, packed without padding.
template <int ValueBytes>
struct BinEntry {
  std::uint16_t key;  ///< relative to the bin's first destination
  unsigned char value[static_cast<unsigned>(ValueBytes)];
};

/// The first `ranges` bins cover the destinations. After them comes one bin for each hot key, that
/// is, each key that the sample found to be very frequent.
struct Bins {
  void* entries = nullptr;          ///< [tile][entry]
  std::uint32_t* bounds = nullptr;  ///< [tile][bin]: where in the tile the bin starts
  int64_t tile = 0;                 ///< contributions in a tile
  int64_t tiles = 0;
  int64_t ranges = 0;
  int bits = 0;
  Sample sample{};

  /// The 2 extra are for a last bin, which collects the skipped indices, and for its end.
  [[nodiscard]] STREW_INLINE int64_t bounds_per_tile() const {
    return ranges + sample.hot_count + 2;
  }

  /// The entries that tile `number` has in `bin`.
  [[nodiscard]] STREW_INLINE Range piece(int64_t number, int64_t bin) const {
    const std::uint32_t* const bound = bounds + number * bounds_per_tile() + bin;
    return {number * tile + bound[0], number * tile + bound[1]};
  }
};

/// Bins the contributions of one slice, and checks its indices on the way.
Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const Offsets& slice,
               const Sample& sample, const Choice& choice);

/// The values of the hot keys, contiguous and in list order, with one group for each key.
struct HotValues {
  Groups groups;
  const void* values;
};
HotValues collect_hot_values(Runtime& runtime, const Bins& bins, int64_t element_bytes);

}  // namespace strew::detail
