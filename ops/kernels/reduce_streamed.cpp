#include "ops/kernels/cells.hpp"
#include "ops/kernels/launch.hpp"
#include "ops/kernels/reduce.hpp"
#include "ops/kernels/stream.hpp"
#include "ops/kernels/with_reducer.hpp"

namespace strew::detail {
namespace {

template <class R>
struct StreamSlices {
  ScatterProblem problem;
  CellStore<R> store;
  int64_t grain;

  KOKKOS_FUNCTION void operator()(int64_t worker) const {
    const Range slices = task_range(worker, grain, problem.slices.size());
    for (int64_t slice = slices.first; slice < slices.last; ++slice) {
      stream(worker, problem.slices.locate(slice));
    }
  }

  STREW_INLINE void stream(int64_t worker, const Offsets& slice) const {
    using Value = typename R::Value;
    Cells<R> cells = store.open(worker, problem, slice.table, problem.keys.extent);
    const bool is_valid =
        stream_list<Value>(problem, slice, {0, problem.list.extent},
                           [&](int64_t key, Value value) STREW_LAMBDA { cells.add(key, value); });
    if (is_valid) cells.commit();
  }
};

}  // namespace

void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    using R = decltype(reducer);
    const CellStore<R> store(runtime.workspace, reducer, choice.workers, problem.keys.extent);
    launch(runtime, "strew::stream", choice.workers,
           StreamSlices<R>{problem, store, divide_up(problem.slices.size(), choice.workers)});
  });
}

}  // namespace strew::detail
