// Exact sums of the source's values, with or without weights.

#include "ops/kernels/gradients/exact_fold.hpp"

namespace strew::detail {
namespace {

template <class V>
struct RealItems {
  using Widening = RealWidening<V>;

  struct Row {
    const V* values;
    int64_t step;
    typename Widening::Wide weight;

    STREW_INLINE auto operator()(int64_t c) const {
      return weight * Widening::widen(values[c * step]);
    }
  };

  STREW_INLINE static Row of(const GradientProblem& problem, const ListRun& /*run*/,
                             const ColumnBlock& block, int64_t member) {
    const auto* const src = static_cast<const V*>(problem.src);
    prefetch_member(problem, src, &GradientOffsets::src, block, member);
    return {src + source_of(problem, member, block.at).src, problem.columns.step.src,
            weight_of(problem, Widening{}, member)};
  }
};

/// The parts of weighted complex values, which are adjacent columns.
template <class Real>
struct ComplexItems {
  struct Row {
    const Real* values;
    int64_t point;
    Complex<Real> weight;

    STREW_INLINE Real operator()(int64_t c) const {
      const int64_t part = (point + c) & 1;
      const Complex<Real> product =
          ComplexProduct<Real>::combine(weight, {values[c - part], values[c - part + 1]});
      return part == 0 ? product.real : product.imag;
    }
  };

  STREW_INLINE static Row of(const GradientProblem& problem, const ListRun& /*run*/,
                             const ColumnBlock& block, int64_t member) {
    return {static_cast<const Real*>(problem.src) + source_of(problem, member, block.at).src,
            block.point, *problem.weights.of<Complex<Real>>(member)};
  }
};

/// Restates a complex problem as a real one, with the two parts as its innermost dimension.
void split_into_parts(GradientProblem& problem) {
  GradientLoop points = problem.lines;
  points.push(problem.columns);
  for (GradientLoop* const loop : {&problem.keys, &problem.sources, &points}) {
    for (auto& dim : loop->dims) dim.step = dim.step * 2;
  }
  const GradientOffsets next_part{.own = 1, .own_out = 1, .src = 1};
  const bool is_packed = points.innermost().step == next_part * 2;
  problem.columns = {2 * (is_packed ? points.remove_innermost().extent : 1), next_part};
  problem.lines = points;
}

}  // namespace

void sum_lists_exactly(Runtime& runtime, GradientProblem problem, DType result_type,
                       ExactOptions options, const Choice& choice) {
  if (is_complex(problem.dtype)) {
    split_into_parts(problem);
    options.part_step *= 2;
  }
  const ExactResults results{options, part_type(result_type), problem.reduce == Reduce::mean};
  const auto fold = [&](auto items) { fold_exactly(runtime, problem, items, results, choice); };
  if (problem.weights.data != nullptr) {
    if (problem.dtype == DType::complex64) return fold(ComplexItems<float>{});
    if (problem.dtype == DType::complex128) return fold(ComplexItems<double>{});
  }
  with_real_widening(part_type(problem.dtype),
                     [&](auto widening) { fold(RealItems<typename decltype(widening)::Value>{}); });
}

}  // namespace strew::detail
