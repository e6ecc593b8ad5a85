#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/move/cpu/packed_rows.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/short_lists.hpp"

namespace strew::detail {
namespace {

template <class W>
struct MoveShortLists {
  const GatherProblem& problem;
  FillPattern fill;
  int64_t grain;
  PackedCopy packed = packed_copy(bytes_of<W>, false);

  void operator()(int64_t task) const {
    const W padding = fill.as<W>();
    ShortListReader reader(problem, task_range(task, grain, problem.slices.size()));
    for (ShortListBatch next; (next = reader.next()).count > 0;) {
      const ShortListBatch batch = next;
      W* const to = static_cast<W*>(problem.dense) + batch.origin.dense;
      const W* const from = static_cast<const W*>(problem.table) + batch.origin.table;
      if (packed != nullptr && batch.is_packed && !batch.has_skipped) {
        packed(
            {to, from, bytes_of<W>, batch.table, batch.count, 0, batch.more_keys, batch.more_keys});
        continue;
      }
      for (int64_t i = 0; i < batch.count; ++i) {
        const std::int32_t offset = batch.table[i];
        to[batch.dense[i]] = *(offset == ShortListBatch::skipped ? &padding : from + offset);
      }
    }
  }
};

}  // namespace

void move_short_lists(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                      const Choice& choice) {
  // Starting a task costs about as much as a few batches, so there are fewer tasks than usual.
  const int64_t grain = min(divide_up(4 * choice.grain, problem.list.extent),
                            max(divide_up(problem.slices.size(), runtime.device.threads),
                                divide_up(choice.grain, problem.list.extent)));
  with_word(size_of(problem.dtype), [&](auto word) {
    launch(runtime, "strew::move_short_lists", divide_up(problem.slices.size(), grain),
           MoveShortLists<decltype(word)>{problem, fill, grain});
  });
}

}  // namespace strew::detail
