#include "framework/batch/share.hpp"

#include <algorithm>
#include <numeric>

#include "framework/core/host_tensor.hpp"
#include "ops/kernels/map.hpp"

namespace strew::detail {
namespace {

RowRange rows_of_rank(int rank, int size, Spread spread, const Shape& shape) {
  const int64_t rows = with_rows(shape)[0];
  if (spread != Spread::even) return {0, spread == Spread::every || rank == 0 ? rows : 0};
  const auto start = [&](int64_t of) { return rows / size * of + lesser(of, rows % size); };
  return {start(rank), start(rank + 1)};
}

/// The part of a box that lies in some rows, counted from the first of them.
Box part_in(Box box, const RowRange& rows) {
  const auto steps_to = [&](int64_t row) {
    return lesser(divide_up(greater(row - box.start[0], 0), box.step[0]), box.count[0]);
  };
  const int64_t skipped = steps_to(rows.first);
  box.count[0] = steps_to(rows.last) - skipped;
  box.start[0] += skipped * box.step[0] - rows.first;
  return box;
}

ConstTensor boxed(const ConstTensor& tensor, const Box& box) {
  const Shape strides = with_rows(tensor.strides());
  return restrided(
      tensor, box.count, strides_in(box, strides),
      std::inner_product(strides.begin(), strides.end(), box.start.begin(), int64_t{0}));
}

}  // namespace

RowRange rows_for(const Ranks& ranks, Spread spread, const Shape& shape) {
  return rows_of_rank(ranks.rank(), ranks.size(), spread, shape);
}

int64_t first_position(const Ranks& ranks, const Share& share) {
  const Shape& shape = share.whole.shape();
  return some_rows(Window::onto(shape), rows_for(ranks, share.spread, shape)).offset;
}

Share converted(const Runtime& runtime, const Ranks& ranks, Share share, DType dtype) {
  if (share.whole.dtype() == dtype) return share;
  const Shape shape = share.whole.shape();
  return {stand_in(dtype, shape), share.spread,
          converted(runtime.in_memory(share.part, Memory::host), dtype,
                    rows_for(ranks, share.spread, shape).first)};
}

ConstTensor fetch_box(const Runtime& runtime, Ranks& ranks, const Share& share, const Box& box) {
  const Shape& shape = share.whole.shape();
  const DType dtype = share.whole.dtype();
  std::vector<Box> wanted = ranks.from_all(box);
  PerRank sent;
  PerRank received;
  for (Box& other : wanted) {
    const auto peer = static_cast<int>(sent.size());
    other = part_in(other, rows_for(ranks, share.spread, shape));
    sent.push_back(element_count(other.count));
    received.push_back(
        element_count(part_in(box, rows_of_rank(peer, ranks.size(), share.spread, shape)).count));
  }
  const Tensor leaving =
      allocate("strew::exchange", dtype, {std::accumulate(sent.begin(), sent.end(), int64_t{0})},
               kernel_memory);
  int64_t at = 0;
  for (const Box& other : wanted) {
    const Tensor place = restrided(leaving, other.count, row_major_strides(other.count), at);
    if (place.size() > 0) copy_elements(runtime, place, boxed(share.part, other));
    at += place.size();
  }
  Tensor arrived = allocate("strew::exchange", dtype, box.count, kernel_memory);
  ranks.exchange(runtime, leaving, sent, arrived, received, 1);
  return arrived;
}

}  // namespace strew::detail
