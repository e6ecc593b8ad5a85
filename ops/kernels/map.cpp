#include "ops/kernels/map.hpp"

#include <algorithm>

#include "framework/policy/device.hpp"
#include "ops/kernels/launch.hpp"
#include "ops/kernels/walk.hpp"
#include "ops/kernels/word.hpp"

#include "framework/core/element.hpp"

namespace strew::detail {
namespace {

template <class W>
struct CopyLines {
  W* to;
  const W* from;  // null to fill
  W filling;
  bool fills_zeros;
  Walk lines;
  Dim line;
  int64_t grain;

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    for_each_line(task_range(task, grain, lines.size() * line.extent), line.extent,
                  [&](int64_t number, Range part) { copy(lines.locate(number), part); });
  }

  STREW_INLINE void copy(const Offsets& at, Range part) const {
    const Offsets step = line.step;
    W* const out = to + at.dense;
    if (from != nullptr) {
      const W* const in = from + at.table;
      for (int64_t i = part.first; i < part.last; ++i) out[i * step.dense] = in[i * step.table];
    } else if (step.dense == 1 && fills_zeros) {
      for (int64_t i = part.first; i < part.last; ++i) out[i] = W{};
    } else {
      const W value = filling;
      for (int64_t i = part.first; i < part.last; ++i) out[i * step.dense] = value;
    }
  }
};

void copy_or_fill(const Runtime& runtime, const Tensor& to, const void* from, const Shape& strides,
                  unsigned char byte = 0) {
  if (to.size() == 0) return;
  // Following the destination's memory order makes its writes sequential.
  std::array<Dim, max_rank> dims{};
  for (int dim = 0; dim < to.rank(); ++dim) {
    dims.data()[dim] = {to.shape()[dim], {strides[dim], to.strides()[dim]}};
  }
  std::sort(dims.begin(), dims.end(), [](const Dim& a, const Dim& b) {
    return std::abs(a.step.dense) > std::abs(b.step.dense);
  });
  Walk lines;
  for (const Dim& dim : dims) lines.push(dim);
  const Dim line = lines.remove_innermost();
  const int64_t grain = task_grain(this_device(runtime.threads), to.size(), size_of(to.dtype()));
  with_word(size_of(to.dtype()), [&](auto word) {
    using W = decltype(word);
    std::fill(std::begin(word.bytes), std::end(word.bytes), byte);
    launch(runtime, "strew::copy", divide_up(to.size(), grain),
           CopyLines<W>{static_cast<W*>(to.data()), static_cast<const W*>(from), word, byte == 0,
                        lines, line, grain});
  });
}

}  // namespace

void copy_elements(const Runtime& runtime, const Tensor& to, const ConstTensor& from) {
  copy_or_fill(runtime, to, from.data(), from.strides());
}

void fill_with_zeros(const Runtime& runtime, const Tensor& tensor) {
  copy_or_fill(runtime, tensor, nullptr, tensor.strides());
}

void fill_with_minus_one(const Runtime& runtime, const Tensor& tensor) {
  copy_or_fill(runtime, tensor, nullptr, tensor.strides(), 0xff);
}

}  // namespace strew::detail
