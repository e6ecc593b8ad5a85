#include "ops/kernels/compact.hpp"

#include "framework/policy/device.hpp"
#include "ops/kernels/scan.hpp"
#include "ops/kernels/walk.hpp"

namespace strew::detail {
namespace {

/// Counts each chunk's true elements or, given `coordinates`, writes them out.
struct Compact {
  const bool* mask = nullptr;
  Walk lines{};
  Dim line{};
  int64_t grain = 1;
  int64_t* counts = nullptr;
  int64_t* coordinates = nullptr;
  int64_t total = 0;
  int rank = 0;
  int64_t extents[max_rank]{};

  KOKKOS_FUNCTION void operator()(int64_t chunk) const {
    int64_t next = coordinates != nullptr ? counts[chunk] : 0;
    const Range range = task_range(chunk, grain, lines.size() * line.extent);
    for_each_line(range, line.extent, [&](int64_t number, Range part) {
      const bool* const values = mask + lines.locate(number).index;
      const int64_t step = line.step.index;
      if (coordinates == nullptr) {
        for (int64_t i = part.first; i < part.last; ++i) next += values[i * step] ? 1 : 0;
        return;
      }
      for (int64_t i = part.first; i < part.last; ++i) {
        if (values[i * step]) write(next++, number * line.extent + i);
      }
    });
    if (coordinates == nullptr) counts[chunk] = next;
  }

  STREW_INLINE void write(int64_t slot, int64_t position) const {
    for (int dim = rank - 1; dim > 0; --dim) {
      coordinates[dim * total + slot] = position % extents[dim];
      position /= extents[dim];
    }
    coordinates[slot] = position;
  }
};

}  // namespace

ConstTensor true_coordinates(Runtime& runtime, const ConstTensor& mask) {
  Compact kernel{.mask = static_cast<const bool*>(mask.data()), .rank = mask.rank()};
  if (mask.size() > 0) {
    for (int dim = 0; dim < mask.rank(); ++dim) {
      kernel.lines.push({mask.shape()[dim], {.index = mask.strides()[dim]}});
      kernel.extents[dim] = mask.shape()[dim];
    }
    kernel.line = kernel.lines.remove_innermost();
    const int64_t chunks = chunk_count(this_device(runtime.threads), mask.size(), 1);
    kernel.grain = divide_up(mask.size(), chunks);
    kernel.counts = runtime.workspace.take<int64_t>(chunks + 1);
    launch(runtime, "strew::compact_count", chunks, kernel);
    kernel.total = scan_counts(runtime, kernel.counts, chunks);
    kernel.coordinates = runtime.workspace.take<int64_t>(kernel.total * mask.rank());
    launch(runtime, "strew::compact_write", chunks, kernel);
  }
  return {kernel.coordinates,
          DType::int64,
          {mask.rank(), kernel.total},
          {kernel.total, 1},
          kernel_memory};
}

}  // namespace strew::detail
