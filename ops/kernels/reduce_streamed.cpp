#include "ops/kernels/cells.hpp"
#include "ops/kernels/launch.hpp"
#include "ops/kernels/reduce.hpp"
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
    const auto* const source = static_cast<const typename R::Value*>(problem.dense) + slice.dense;
    const int64_t step = problem.list.step.dense;
    Cells<R> cells = store.open(worker, problem, slice.table, problem.keys.extent);
    bool is_valid = true;
    const KeyList list = problem.keys_of(slice);
    list.for_each_block(
        {0, problem.list.extent}, [&](Range part, const KeyBlock& block) STREW_LAMBDA {
          const int64_t* const keys = block.keys;
          const auto* const values = source + part.first * step;
          if (rarely(block.has_gaps)) {
            for (int64_t i = 0; i < part.size(); ++i) {
              if (keys[i] >= 0) cells.add(keys[i], values[i * step]);
              is_valid = is_valid && keys[i] != bad_key;
            }
          } else {
            const auto more_values =
                ReadAhead::of(values, step * bytes_of<typename R::Value>, threshold::read_ahead);
            for_each_reading_ahead(part.size(), list.ahead_of(part.first), more_values,
                                   [&](int64_t i)
                                       STREW_LAMBDA { cells.add(keys[i], values[i * step]); });
          }
          return is_valid;
        });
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
