#include "ops/core/copy.hpp"

#include <algorithm>

#include "ops/core/layout.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/map/transpose.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/word_loop.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

template <class W>
struct CopyLines {
  W* to;
  const W* from;  // null to fill
  W fill_value;
  bool fills_zeros;
  StridedLoop lines;
  Dim line;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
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
      const W value = fill_value;
      for (int64_t i = part.first; i < part.last; ++i) out[i * step.dense] = value;
    }
  }
};

void copy_by_tasks(const Runtime& runtime, GatherProblem problem, const FillPattern& fill_value) {
  const Offsets step = problem.columns.step;
  const bool may_transpose = problem.table != nullptr && step.dense == 1 &&
                             std::abs(step.table) > 1 && size_of(problem.dtype) < max_word_bytes;
  for (int dim = 0; may_transpose && dim < problem.slices.rank; ++dim) {
    if (problem.slices.dims[dim].step.table != 1) continue;
    problem.list = problem.slices.remove(dim);
    return copy_transposed(runtime, problem);
  }
  const int64_t size = problem.slices.size() * problem.columns.extent;
  const int64_t grain = task_grain(runtime.device, size, size_of(problem.dtype), "strew::copy");
  with_word(size_of(problem.dtype), [&](auto word) {
    using W = decltype(word);
    launch(runtime, "strew::copy", divide_up(size, grain),
           CopyLines<W>{static_cast<W*>(problem.dense), static_cast<const W*>(problem.table),
                        fill_value.as<W>(), fill_value.bytes[0] == 0, problem.slices,
                        problem.columns, grain});
  });
}

void copy_or_fill(const Runtime& runtime, const Tensor& to, const void* from, const Shape& strides,
                  unsigned char byte = 0) {
  if (to.size() == 0) return;
  // Following the destination's memory order makes its writes sequential.
  StridedLoop lines;
  for (const int dim : MemoryOrder(to.strides()))
    lines.push({to.shape()[dim], {strides[dim], to.strides()[dim]}});
  const Dim line = lines.remove_innermost();
  const GatherProblem problem{
      {.slices = lines, .columns = line, .dtype = to.dtype()}, from, to.data()};
  FillPattern fill_value;
  std::fill(std::begin(fill_value.bytes), std::end(fill_value.bytes), byte);
  if (!runtime.device.is_gpu) return copy_by_tasks(runtime, problem, fill_value);
  const Features features{.element_bytes = size_of(to.dtype()),
                          .contiguous_rows = line.step.dense == 1 && line.step.table == 1,
                          .alignment = row_alignment(problem, {}, from, to.data())};
  move_by_teams(runtime, problem, fill_value, features.word_bytes());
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
