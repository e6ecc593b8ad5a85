#include "framework/batch/step/sharded_tensor.hpp"

#include <algorithm>

#include "ops/core/copy.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/mpi/transfer.hpp"

namespace strew::detail {

int64_t first_position(const Ranks& ranks, const ShardedTensor& sharded) {
  const Shape& shape = sharded.whole.shape();
  return some_rows(Window::onto(shape), rows_for(ranks, sharded.sharding, shape)).offset;
}

ShardedTensor converted(const Runtime& runtime, const Ranks& ranks, ShardedTensor sharded,
                        DType dtype) {
  if (sharded.whole.dtype() == dtype) return sharded;
  const Shape shape = sharded.whole.shape();
  return {meta_tensor(dtype, shape), sharded.sharding,
          converted(runtime.in_memory(sharded.part, Memory::host), dtype,
                    rows_for(ranks, sharded.sharding, shape).first)};
}

ConstTensor fetch_box(Context& context, Ranks& ranks, const ShardedTensor& sharded,
                      const Box& box) {
  const Shape& shape = sharded.whole.shape();
  const DType dtype = sharded.whole.dtype();
  std::vector<Box> wanted = ranks.allgather(box);
  PerRank sent;
  PerRank received;
  for (Box& other : wanted) {
    const auto peer = static_cast<int>(sent.size());
    other = part_in(other, rows_for(ranks, sharded.sharding, shape));
    sent.push_back(element_count(other.count));
    received.push_back(element_count(
        part_in(box, rows_of_rank(peer, ranks.size(), sharded.sharding, shape)).count));
  }
  const Tensor leaving = allocate("strew::exchange", dtype, {sum_of(sent)}, kernel_memory);
  int64_t at = 0;
  for (const Box& other : wanted) {
    const Tensor place = restrided(leaving, other.count, row_major_strides(other.count), at);
    const Window part = boxed({sharded.part.shape(), sharded.part.strides()}, other);
    copy_elements(Runtime::of(context), place, apply_window(sharded.part, part));
    at += place.size();
  }
  Tensor arrived = allocate("strew::exchange", dtype, box.count, kernel_memory);
  exchange_rows(Runtime::of(context), ranks, {peers_of(sent), peers_of(received)}, leaving,
                restrided(arrived, {arrived.size()}, {1}));
  return arrived;
}

}  // namespace strew::detail
