#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/short_lists.hpp"

namespace strew::detail {
namespace {

template <class W>
struct MoveShortLists {
  GatherProblem problem;
  FillPattern fill;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Dim list = problem.list;
    const int64_t stride = problem.key_stride;
    W* const dense = static_cast<W*>(problem.dense);
    const W* const table = static_cast<const W*>(problem.table);
    const W padding = fill.as<W>();
    for_each_short_list(problem, task_range(task, grain, problem.slices.size()),
                        [=](const Offsets& slice, const KeyBlock& block) STREW_LAMBDA {
                          W* to = dense + slice.dense;
                          const W* from = table + slice.table;
                          for (int64_t i = 0; i < list.extent;
                               ++i, to += list.step.dense, from += list.step.table) {
                            if (unlikely(block.keys[i] < 0)) {
                              *to = padding;
                            } else {
                              *to = from[block.keys[i] * stride];
                            }
                          }
                        });
  }
};

}  // namespace

void move_short_lists(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                      const Choice& choice) {
  const int64_t grain = divide_up(choice.grain, problem.list.extent);
  with_word(size_of(problem.dtype), [&](auto word) {
    launch(runtime, "strew::move_short_lists", divide_up(problem.slices.size(), grain),
           MoveShortLists<decltype(word)>{problem, fill, grain});
  });
}

}  // namespace strew::detail
