#include "ops/kernels/compact/compact.hpp"

#include "framework/core/element.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/launch/scan.hpp"

namespace strew::detail {
namespace {

/// The lines of the tensor; `index` steps through its parts, and `table` through the places.
struct Scan {
  const void* data = nullptr;
  int64_t imaginary = 0;  // where the second part is; 0 if there is none
  bool has_sign = false;
  StridedLoop lines{};
  Dim line{};
  int64_t chunks = 0;
  int64_t* counts = nullptr;
};

/// Counts each chunk's elements or, given `places`, writes them out.
template <class U>
struct Compact {
  Scan scan;
  Positions places;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const Positions out = places;
    const Offsets step = scan.line.step;
    const int64_t imaginary = scan.imaginary;
    const auto magnitude = static_cast<U>(static_cast<U>(~U{0}) >> (scan.has_sign ? 1 : 0));
    const int64_t total = scan.lines.size() * scan.line.extent;
    const int64_t end = out.data != nullptr ? scan.counts[chunk + 1] : 0;
    int64_t next = out.data != nullptr ? scan.counts[chunk] : 0;
    const Range range = task_range(chunk, divide_up(total, scan.chunks), total);
    for_each_line(range, scan.line.extent, [&](int64_t number, Range part) STREW_LAMBDA {
      const Offsets at = scan.lines.locate(number);
      const U* const values = static_cast<const U*>(scan.data) + at.index;
      const auto counts = [&](int64_t i) STREW_LAMBDA {
        return ((values[i * step.index] | values[i * step.index + imaginary]) & magnitude) != 0 ? 1
                                                                                                : 0;
      };
      int64_t slot = next;
      if (out.data == nullptr) {
        for (int64_t i = part.first; i < part.last; ++i) slot += counts(i);
      }
      // Every place is written and only some are kept, which needs no unpredictable branch.
      for (int64_t i = part.first; i < part.last && slot < end; ++i) {
        out.set(slot, at.table + i * step.table);
        slot += counts(i);
      }
      next = slot;
    });
    if (out.data == nullptr) scan.counts[chunk] = next;
  }
};

void launch_compact(const Runtime& runtime, DType dtype, const Scan& scan,
                    const Positions& places) {
  with_unsigned(size_of(part_type(dtype)), [&](auto part) {
    launch(runtime, places.data == nullptr ? "strew::compact_count" : "strew::compact_write",
           scan.chunks, Compact<decltype(part)>{scan, places});
  });
}

/// Returns the total, and leaves in `scan` where each chunk starts.
int64_t count_chunks(Runtime& runtime, const ConstTensor& tensor, const Shape& weights,
                     Scan& scan) {
  if (tensor.size() == 0) return 0;
  const int64_t parts = is_complex(tensor.dtype()) ? 2 : 1;
  scan = {tensor.data(), parts - 1, is_real_float(part_type(tensor.dtype()))};
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    scan.lines.push(
        {tensor.shape()[dim], {.table = weights[dim], .index = tensor.strides()[dim] * parts}});
  }
  scan.line = scan.lines.remove_innermost();
  scan.chunks = scan_chunk_count(runtime.device, tensor.size(), size_of(tensor.dtype()));
  scan.counts = runtime.workspace.take<int64_t>(scan.chunks + 1);
  launch_compact(runtime, tensor.dtype(), scan, {});
  return scan_counts(runtime, scan.counts, scan.chunks);
}

struct Unravel {
  Positions places;
  int64_t* to;
  int64_t row_step;
  int64_t column_step;
  int rank;
  int64_t extents[max_rank]{};

  STREW_FUNCTION void operator()(int64_t i) const {
    int64_t place = places[i];
    for (int dim = rank - 1; dim > 0; --dim) {
      to[i * row_step + dim * column_step] = place % extents[dim];
      place /= extents[dim];
    }
    to[i * row_step] = place;
  }
};

}  // namespace

int64_t count_nonzero(Runtime& runtime, const ConstTensor& tensor) {
  if (runtime.is_dry()) {
    runtime.has_guessed = true;
    return tensor.size();
  }
  Scan scan;
  return count_chunks(runtime, tensor, tensor.strides(), scan);
}

ConstTensor nonzero_offsets(Runtime& runtime, const ConstTensor& tensor, const Shape& weights) {
  if (runtime.is_dry()) return meta_tensor(DType::int64, {count_nonzero(runtime, tensor)});
  Scan scan;
  const int64_t count = count_chunks(runtime, tensor, weights, scan);
  int64_t highest = 0;
  for (int dim = 0; dim < tensor.rank(); ++dim) highest += (tensor.shape()[dim] - 1) * weights[dim];
  const auto places = Positions::take(runtime.workspace, count, Positions::needs_64_bits(highest));
  if (count > 0) launch_compact(runtime, tensor.dtype(), scan, places);
  return places.as_vector(count);
}

void write_coordinates(const Runtime& runtime, const Tensor& to, const ConstTensor& places,
                       const Shape& shape) {
  if (to.size() == 0) return;
  Unravel kernel{Positions::of(places), static_cast<int64_t*>(to.data()), to.strides()[0],
                 to.strides()[1], shape.rank()};
  std::copy(shape.begin(), shape.end(), kernel.extents);
  launch_items(runtime, "strew::unravel", places.size(), kernel);
}

}  // namespace strew::detail
