#include "ops/kernels/fold.hpp"

namespace strew::detail {
namespace {

template <class R>
struct FoldNarrow {
  Folder<R> folder;

  KOKKOS_FUNCTION void operator()(int64_t task) const { fold_from_width<1>(task); }

  template <int Width>
  STREW_INLINE void fold_from_width(int64_t task) const {
    if (folder.job.problem.columns.extent == Width) {
      folder.for_each_run(task, true, [&](const Run<R>& run) STREW_LAMBDA {
        folder.template fold<Width, true>(run, 0);
      });
    } else if constexpr (Width < threshold::narrow_scatter_width) {
      fold_from_width<Width + 1>(task);
    }
  }
};

}  // namespace

void fold_narrow(const Runtime& runtime, const FoldJob& job) {
  with_reducer(job.problem.dtype, job.problem.reduce, [&](auto reducer) {
    launch(runtime, "strew::fold_narrow", divide_up(job.all_places(), job.grain),
           FoldNarrow<decltype(reducer)>{{job, reducer}});
  });
}

}  // namespace strew::detail
