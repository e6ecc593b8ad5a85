#include "ops/kernels/compact/compact.hpp"

#include "ops/core/element.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/compact/team/compact_teams.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/launch/scan.hpp"

namespace strew::detail {
namespace {

/// Counts the nonzero elements of a chunk or, if `offsets` has data, writes their offsets.
template <class U>
struct Compact {
  CompactInput input;
  Positions offsets;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const Positions out = offsets;
    const Offsets step = input.line.step;
    const NonzeroTest<U> test(input);
    const int64_t total = input.lines.size() * input.line.extent;
    const int64_t end = out.data != nullptr ? input.counts[chunk + 1] : 0;
    int64_t next = out.data != nullptr ? input.counts[chunk] : 0;
    const Range range = task_range(chunk, divide_up(total, input.chunks), total);
    for_each_line(range, input.line.extent, [&](int64_t number, Range part) STREW_LAMBDA {
      const Offsets at = input.lines.locate(number);
      const U* const values = static_cast<const U*>(input.data) + at.index;
      const auto is_nonzero = [&](int64_t i)
                                  STREW_LAMBDA { return test(values + i * step.index) ? 1 : 0; };
      int64_t slot = next;
      if (out.data == nullptr) {
        for (int64_t i = part.first; i < part.last; ++i) slot += is_nonzero(i);
      }
      // Always writing, and advancing only after a nonzero, avoids an unpredictable branch.
      for (int64_t i = part.first; i < part.last && slot < end; ++i) {
        out.set(slot, at.table + i * step.table);
        slot += is_nonzero(i);
      }
      next = slot;
    });
    if (out.data == nullptr) input.counts[chunk] = next;
  }
};

void launch_compact(const Runtime& runtime, DType dtype, const CompactInput& input,
                    const Positions& offsets) {
  with_unsigned(size_of(part_type(dtype)), [&](auto part) {
    launch(runtime, offsets.data == nullptr ? "strew::compact_count" : "strew::compact_write",
           input.chunks, Compact<decltype(part)>{input, offsets});
  });
}

/// Returns the number of nonzeros, and sets `input.counts` to where each chunk's output starts.
int64_t count_chunks(Runtime& runtime, const ConstTensor& tensor, const Shape& weights,
                     CompactInput& input) {
  if (tensor.size() == 0) return 0;
  const int64_t parts = is_complex(tensor.dtype()) ? 2 : 1;
  input = {tensor.data(), parts - 1, is_real_float(part_type(tensor.dtype()))};
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    input.lines.push(
        {tensor.shape()[dim], {.table = weights[dim], .index = tensor.strides()[dim] * parts}});
  }
  input.line = input.lines.remove_innermost();
  if (runtime.device.is_gpu) return mark_by_teams(runtime, tensor.dtype(), input);
  input.chunks = scan_chunk_count(runtime.device, tensor.size(), size_of(tensor.dtype()));
  input.counts = runtime.workspace.take<int64_t>(input.chunks + 1);
  launch_compact(runtime, tensor.dtype(), input, {});
  return scan_counts(runtime, input.counts, input.chunks);
}

struct Unravel {
  Positions offsets;
  int64_t* to;
  int64_t row_step;
  int64_t column_step;
  int rank;
  int64_t extents[max_rank]{};

  STREW_FUNCTION void operator()(int64_t i) const {
    int64_t offset = offsets[i];
    for (int dim = rank - 1; dim > 0; --dim) {
      to[i * row_step + dim * column_step] = offset % extents[dim];
      offset /= extents[dim];
    }
    to[i * row_step] = offset;
  }
};

}  // namespace

int64_t count_nonzero(Runtime& runtime, const ConstTensor& tensor) {
  if (runtime.is_dry()) {
    runtime.assumed_max_count = true;
    return tensor.size();
  }
  CompactInput input;
  return count_chunks(runtime, tensor, tensor.strides(), input);
}

ConstTensor nonzero_offsets(Runtime& runtime, const ConstTensor& tensor, const Shape& weights) {
  if (runtime.is_dry()) return meta_tensor(DType::int64, {count_nonzero(runtime, tensor)});
  CompactInput input;
  const int64_t count = count_chunks(runtime, tensor, weights, input);
  int64_t highest = 0;
  for (int dim = 0; dim < tensor.rank(); ++dim) highest += (tensor.shape()[dim] - 1) * weights[dim];
  const auto offsets = Positions::take(runtime.workspace, count, Positions::needs_64_bits(highest));
  if (count > 0 && runtime.device.is_gpu) {
    place_by_teams(runtime, input, offsets);
  } else if (count > 0) {
    launch_compact(runtime, tensor.dtype(), input, offsets);
  }
  return offsets.as_vector(runtime, count);
}

void write_coordinates(const Runtime& runtime, const Tensor& to, const ConstTensor& offsets,
                       const Shape& shape) {
  if (to.size() == 0) return;
  Unravel kernel{Positions::of(offsets), static_cast<int64_t*>(to.data()), to.strides()[0],
                 to.strides()[1], shape.rank()};
  std::copy(shape.begin(), shape.end(), kernel.extents);
  launch_items(runtime, "strew::unravel", offsets.size(), kernel);
}

}  // namespace strew::detail
