#pragma once

// Binning scalars by ranges of destinations. Each tile of the list is binned on its own, in cache,
// so the indices are read once; a bin is then its pieces from all tiles, in order.

#include "ops/kernels/reduce/cpu/streaming/reduce_unsorted.hpp"
#include "ops/kernels/reduce/reduce.hpp"

namespace strew::detail {

/// A contribution, packed without padding.
template <int ValueBytes>
struct BinEntry {
  std::uint16_t key;  ///< within the bin
  unsigned char value[static_cast<unsigned>(ValueBytes)];
};

/// After the bins of ranges, each hot key has a bin to itself.
struct Bins {
  void* entries = nullptr;          ///< [tile][entry]
  std::uint32_t* bounds = nullptr;  ///< [tile][bin]: where in the tile the bin starts
  int64_t tile = 0;
  int64_t tiles = 0;
  int64_t ranges = 0;
  int bits = 0;
  Sample sample{};

  /// One more bin takes the skipped indices, and one more bound ends it.
  [[nodiscard]] STREW_INLINE int64_t bounds_per_tile() const {
    return ranges + sample.hot_count + 2;
  }

  /// The entries that one tile has in one bin.
  [[nodiscard]] STREW_INLINE Range piece(int64_t number, int64_t bin) const {
    const std::uint32_t* const bound = bounds + number * bounds_per_tile() + bin;
    return {number * tile + bound[0], number * tile + bound[1]};
  }
};

/// Bins the contributions of one slice, and checks its indices on the way.
Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const Offsets& slice,
               const Sample& sample, const Choice& choice);

/// The values of the hot keys, each key's in a row, as groups over `values`.
struct HotValues {
  Groups groups;
  const void* values;
};
HotValues collect_hot_values(Runtime& runtime, const Bins& bins, int64_t element_bytes);

}  // namespace strew::detail
