#include "ops/kernels/fold_launches.hpp"
#include "ops/kernels/join.hpp"
#include "ops/kernels/widening.hpp"

namespace strew::detail {
namespace {

struct WeightedReduction {
  Runtime& runtime;
  const ScatterProblem& problem;
  const Groups& groups;
  const Weights& weights;
  const Choice& choice;

  /// Real sums get every kernel. The rest are rare, and fold a column at a time to keep the
  /// build short.
  template <bool IsTuned, class Widening, class Inner>
  void run(const Widening& widening, const Inner& inner) const {
    using R = Weighted<Widening, Inner>;
    const R reducer{{}, widening, inner, weights};
    fold_and_join(runtime, problem, groups, choice, reducer, [&](const FoldJob& job) {
      if (choice.strategy == Strategy::team) {
        return launch_team_fold(runtime, job, reducer, choice.team_size);
      }
      if constexpr (IsTuned) {
        if (choice.strategy == Strategy::scalar || choice.strategy == Strategy::narrow) {
          return launch_narrow_fold(runtime, job, reducer);
        }
        if (problem.columns.step.dense == 1) {
          return launch_block_fold<threshold::wide_fold_bytes, true>(runtime, job, reducer);
        }
      }
      constexpr int block_bytes = IsTuned ? threshold::strided_fold_bytes : sizeof(typename R::Acc);
      launch_block_fold<block_bytes, false>(runtime, job, reducer);
    });
  }

  template <class V>
  void reduce(const RealWidening<V>& widening) const {
    using Wide = typename RealWidening<V>::Wide;
    with_real_reducer<Wide>(problem.reduce, [&](auto inner) {
      using Inner = decltype(inner);
      if constexpr (std::is_same_v<typename Inner::Value, Wide>) {
        run<std::is_same_v<Inner, RealSum<Wide>>>(widening, inner);
      } else {
        run<false>(widening, OnBits<Wide, Inner>{{}, inner});
      }
    });
  }

  template <class Real>
  void reduce(const ComplexWidening<Real>& widening) const {
    with_complex_reducer<Real>(problem.reduce, [&](auto inner) { run<false>(widening, inner); });
  }

  template <class U>
  void reduce(const IntegerWidening<U>& widening) const {
    with_integer_reducer<std::uint64_t>(effective(problem.reduce, problem.dtype),
                                        widening.sign != 0,
                                        [&](auto inner) { run<false>(widening, inner); });
  }

  template <class Widening>
  void operator()(const Widening& widening) const {
    if (problem.reduce != Reduce::assign) return reduce(widening);
    run<false>(widening, Last<typename Widening::Wide>{});
  }
};

}  // namespace

void reduce_weighted(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                     const Weights& weights, const Choice& choice) {
  const WeightedReduction reduction{runtime, problem, groups, weights, choice};
  if (problem.dtype == DType::complex64) return reduction(ComplexWidening<float>{});
  if (problem.dtype == DType::complex128) return reduction(ComplexWidening<double>{});
  if (is_real_float(problem.dtype)) return with_real_widening(problem.dtype, reduction);
  with_integer_widening(problem.dtype, reduction);
}

}  // namespace strew::detail
