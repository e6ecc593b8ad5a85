#pragma once

// Which elements of an array in a file go where in memory.
//
// HDF5 is slow at a selection with gaps, and keeps kilobytes for each chunk that one call touches.
// So it is only ever asked for dense tiles of a bounded size, and the elements are picked here.

#include <functional>
#include <optional>
#include <vector>

#include "ops/core/window.hpp"

namespace strew::detail {

/// Pairs `from + i * from_step` with `to + i * to_step`, for each i below `count`. `from_step` and
/// `count` are positive.
struct AxisRun {
  int64_t from;
  int64_t from_step;
  int64_t to;
  int64_t to_step;
  int64_t count;

  [[nodiscard]] int64_t last_from() const { return from + (count - 1) * from_step; }
};

/// Composes two runs: at each `from` that they share, pairs the `to` of `map` with that of `run`.
std::optional<AxisRun> through(const AxisRun& map, const AxisRun& run);

/// The runs of each dimension pair coordinates with byte offsets. An element goes to `base` plus
/// the offsets of all its coordinates.
struct ArrayTransfer {
  /// The first `rank` dimensions of a box, to a tensor of the box's shape.
  static ArrayTransfer of(const Box& box, int rank, const Tensor& to);

  /// A box without gaps, to packed memory.
  static ArrayTransfer of_tile(const Box& tile, int64_t element_bytes, std::byte* to);

  /// The part that lies within the extents; nothing if that is empty.
  [[nodiscard]] std::optional<ArrayTransfer> within(const Shape& extents) const;

  void fill(const std::byte* element) const;

  std::vector<std::vector<AxisRun>> axes;
  int64_t element_bytes;
  std::byte* base;
};

/// The shape of a cell, the unit of tiling, of about `bytes`. The default suits contiguous storage.
Shape cell_of(const Shape& extents, int64_t element_bytes, int64_t bytes = int64_t{64} << 10);

/// Carries out a transfer. `read` reads one tile, a dense box, into packed memory. A tile lies
/// within a few neighbouring cells, and no cell is read by two tiles.
void transfer_in_tiles(const ArrayTransfer& transfer, const Shape& cell,
                       const std::function<void(const Box&, std::byte*)>& read);

}  // namespace strew::detail
