// Exact sums of the source's values, with or without weights.

#include "ops/kernels/exact/list_fold.hpp"

namespace strew::detail {
namespace {

using Block = BlockOf<Offsets>;

/// The columns of the source are adjacent.
template <class V>
struct SourceRows {
  STREW_INLINE static ResultRow result_of(const GroupedProblem& problem, int64_t group,
                                          const Block& block) {
    return {block.at.table + problem.groups.key[group] * problem.key_stride,
            problem.columns.step.table};
  }

  STREW_INLINE static const V* row_of(const GroupedProblem& problem, const Block& block,
                                      int64_t member) {
    const V* const source = static_cast<const V*>(problem.dense) + block.at.dense;
    const Positions& order = problem.groups.order;
    if (!STREW_DEVICE_PASS && order.data != nullptr) {
      const int64_t soon = min(member + threshold::list_lookahead, problem.groups.members - 1);
      prefetch_bytes(source + order[soon] * problem.list.step.dense, block.size * bytes_of<V>);
    }
    return source + order[member] * problem.list.step.dense;
  }
};

template <class V>
struct RealItems : SourceRows<V> {
  using Widening = RealWidening<V>;
  static constexpr bool fill_vectors = std::is_floating_point_v<V>;

  struct Row {
    const V* values;
    typename Widening::Wide weight;

    STREW_INLINE auto operator()(int64_t c) const { return weight * Widening::widen(values[c]); }
  };

  STREW_INLINE static Row of(const GroupedProblem& problem, const ListRun& /*run*/,
                             const Block& block, int64_t member) {
    const Weights& weights = problem.weights;
    return {RealItems::row_of(problem, block, member),
            weights.data != nullptr ? Widening::widen(*weights.of<V>(member)) : 1};
  }
};

/// The parts of weighted complex values, which are adjacent columns.
template <class Real>
struct ComplexItems : SourceRows<Real> {
  struct Row {
    const Real* values;
    int64_t point;
    Complex<Real> weight;

    STREW_INLINE Real operator()(int64_t c) const {
      const int64_t part = (point + c) & 1;
      const auto product = complex_product<Real>(weight, {values[c - part], values[c - part + 1]});
      return part == 0 ? product.real : product.imag;
    }
  };

  STREW_INLINE static Row of(const GroupedProblem& problem, const ListRun& /*run*/,
                             const Block& block, int64_t member) {
    return {ComplexItems::row_of(problem, block, member), block.point,
            *problem.weights.of<Complex<Real>>(member)};
  }
};

}  // namespace

void sum_lists_exactly(Runtime& runtime, GroupedProblem problem, DType result_type,
                       PartialSumOptions options, const Choice& choice) {
  const DType dtype = problem.dtype;
  if (is_complex(dtype)) options.part_step *= 2;
  if (is_complex(dtype) || problem.columns.step.dense != 1)
    static_cast<ScatterProblem&>(problem) = with_real_rows(problem);
  problem.clears_empty = false;
  const ExactResults results{options, problem.table, part_type(result_type),
                             problem.own == InitialValue::self, problem.reduce == Reduce::mean};
  const auto fold = [&](auto items) { fold_exactly(runtime, problem, items, results, choice); };
  if (problem.weights.data != nullptr) {
    if (dtype == DType::complex64) return fold(ComplexItems<float>{});
    if (dtype == DType::complex128) return fold(ComplexItems<double>{});
  }
  with_real_widening(problem.dtype,
                     [&](auto widening) { fold(RealItems<typename decltype(widening)::Value>{}); });
}

}  // namespace strew::detail
