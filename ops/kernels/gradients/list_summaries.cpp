// Reductions that the gradients and winners need, each written as a `Fold` for `fold_lists`:
// - `CountTies`: the minimum or maximum, and how many items equal it;
// - `CountZeros`: the product of the non-zero items, and the number of zeros;
// - `FindWinner`: the first item that equals the minimum or maximum;
// - `SumWide`: the sum of values that already have the accumulation type.

#include <limits>

#include "ops/kernels/gradients/cpu/ties.hpp"
#include "ops/kernels/gradients/derivatives.hpp"

namespace strew::detail {
namespace {

/// Within a run, `Count` is as wide as `Real`, so that the loop can be vectorised. Partial results
/// are widened to a 64-bit count.
template <class Real, class Count>
struct ValueAndCount {
  Real value;
  Count count;

  template <class Other>
  STREW_INLINE explicit operator ValueAndCount<Real, Other>() const {
    return {value, count};
  }
};

/// The base of the folds that write a `Summary`. `Fold::detail` computes its second field.
template <class Fold, class Widening>
struct SummaryFold : FoldOfValues<Fold, Widening> {
  using Real = typename Widening::Wide;
  using Acc = ValueAndCount<Real, std::conditional_t<sizeof(Real) == 4, std::int32_t, int64_t>>;
  using Partial = ValueAndCount<Real, int64_t>;
  Summary<Real>* summaries;  // [group][point]
  Real sign;                 // -1 for `amin`, which is folded as the maximum of the negated values

  template <class AnyCounted>
  STREW_INLINE void finish(const GradientProblem& problem, const ListRun& run,
                           const ColumnBlock& block, const AnyCounted* results) const {
    Summary<Real>* const out = summaries + run.group * problem.points() + block.point;
    const auto* const grad = static_cast<const typename Widening::Value*>(problem.grad) +
                             destination_of(problem, run.group, block.at).grad;
    const int64_t step = problem.columns.step.grad;
    const Real factor = sign;
    for (int64_t c = 0; c < block.size; ++c) {
      out[c] = {factor * results[c].value,
                Fold::detail(Widening::widen(grad[c * step]), static_cast<Real>(results[c].count))};
    }
  }
};

template <class Widening>
struct CountTies : SummaryFold<CountTies<Widening>, Widening> {
  using Real = typename Widening::Wide;
  using Acc = typename CountTies::SummaryFold::Acc;
  static constexpr Real lowest = -std::numeric_limits<Real>::infinity();

  STREW_INLINE static Acc identity() { return {lowest, 0}; }
  [[nodiscard]] STREW_INLINE Acc item(Real x, int64_t /*member*/) const {
    return {this->sign * x, 1};
  }
  STREW_INLINE static Real detail(Real grad, Real ties) { return grad / ties; }

  template <class AnyCounted>
  STREW_INLINE static AnyCounted combine(AnyCounted a, AnyCounted b) {
    const bool b_wins = exceeds(b.value, a.value);
    return {b_wins ? b.value : a.value,
            (b_wins ? 0 : a.count) + (exceeds(a.value, b.value) ? 0 : b.count)};
  }

  STREW_INLINE void add(const GradientProblem& problem, const ListRun& run,
                        const ColumnBlock& block, Acc* acc) const {
    int64_t done = 0;
#if !STREW_DEVICE_PASS
    if constexpr (std::is_same_v<typename Widening::Value, Real>)
      done = add_by_vectors(problem, run, block, acc);
#endif
    if (done < block.size)
      CountTies::SummaryFold::add(problem, run, columns_after(problem, block, done), acc + done);
  }

  /// Returns how many columns it has taken.
  int64_t add_by_vectors(const GradientProblem& problem, const ListRun& run,
                         const ColumnBlock& block, Acc* acc) const {
    const int64_t size = tie_columns_of<Real>(block.size, problem.columns.step.src);
    if (size == 0) return 0;
    const auto* const src = static_cast<const Real*>(problem.src);
    // Structure of arrays, for SIMD. A run has at most 256 ties, which a float counts exactly.
    Real values[threshold::list_block];
    Real ties[threshold::list_block];
    for (int64_t c = 0; c < size; ++c) {
      values[c] = acc[c].value;
      ties[c] = static_cast<Real>(acc[c].count);
    }
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(problem, src, &GradientOffsets::src, block, member);
      const Real* const row = src + source_of(problem, member, block.at).src;
      const Real factor = this->sign * weight_of(problem, this->widening, member);
      count_ties(values, ties, row, factor, size);
    }
    for (int64_t c = 0; c < size; ++c)
      acc[c] = {values[c], static_cast<decltype(acc->count)>(ties[c])};
    return size;
  }
};

template <class Widening>
struct CountZeros : SummaryFold<CountZeros<Widening>, Widening> {
  using Real = typename Widening::Wide;
  using Acc = typename CountZeros::SummaryFold::Acc;

  STREW_INLINE static Acc identity() { return {1, 0}; }
  STREW_INLINE static Acc item(Real x, int64_t /*member*/) {
    return {x == 0 ? 1 : x, x == 0 ? 1 : 0};
  }
  STREW_INLINE static Real detail(Real /*grad*/, Real zeros) { return zeros; }

  template <class AnyCounted>
  STREW_INLINE static AnyCounted combine(AnyCounted a, AnyCounted b) {
    return {a.value * b.value, a.count + b.count};
  }
};

template <class Widening>
struct FindWinner : FoldOfValues<FindWinner<Widening>, Widening> {
  using Wide = typename Widening::Wide;
  static constexpr int64_t no_member = -2;  // -1 is the own value
  struct Acc {
    Wide rank;
    int64_t member;
  };
  using Partial = Acc;

  Wide direction;  // a factor (floats) or XOR mask (integers) that gives the winner top rank
  bool by_offset;

  STREW_INLINE static Acc identity() { return {0, no_member}; }

  [[nodiscard]] STREW_INLINE Acc item(Wide x, int64_t member) const {
    if constexpr (std::is_integral_v<Wide>) {
      return {x ^ direction, member};
    } else {
      return {x * direction, member};
    }
  }

  STREW_INLINE static Acc combine(const Acc& a, const Acc& b) {
    const auto b_wins = static_cast<bool>((a.member == no_member) | exceeds(b.rank, a.rank));
    return {b_wins ? b.rank : a.rank, b_wins ? b.member : a.member};
  }

  STREW_INLINE void finish(const GradientProblem& problem, const ListRun& run,
                           const ColumnBlock& block, const Acc* acc) const {
    int64_t* const out = static_cast<int64_t*>(problem.own_out) +
                         destination_of(problem, run.group, block.at).own_out;
    for (int64_t c = 0; c < block.size; ++c) {
      const int64_t member = acc[c].member;
      out[c * problem.columns.step.own_out] = member < 0  ? -1
                                              : by_offset ? source_of(problem, member, {}).src_out
                                                          : problem.groups.order[member];
    }
  }
};

template <class Widening>
struct SumWide : FoldOfValues<SumWide<Widening>, RealWidening<typename Widening::Wide>> {
  using Acc = typename Widening::Wide;
  using Partial = Acc;

  STREW_INLINE static Acc identity() { return RealSum<Acc>::identity(); }
  STREW_INLINE static Acc item(Acc x, int64_t /*member*/) { return x; }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return a + b; }
  STREW_INLINE static void finish(const GradientProblem& problem, const ListRun& run,
                                  const ColumnBlock& block, const Acc* acc) {
    auto* const out = static_cast<typename Widening::Value*>(problem.own_out) +
                      destination_of(problem, run.group, block.at).own_out;
    for (int64_t c = 0; c < block.size; ++c)
      out[c * problem.columns.step.own_out] = Widening::narrow(acc[c]);
  }
};

}  // namespace

const void* summarise_lists(Runtime& runtime, const GradientProblem& problem,
                            const Choice& choice) {
  const void* result = nullptr;
  with_rule(problem, [&](auto widening, auto rule) {
    using Widening = decltype(widening);
    using Rule = decltype(rule);
    if constexpr (Rule::has_summary) {
      using Real = typename Widening::Wide;
      using Fold = std::conditional_t<std::is_same_v<Rule, ProductRule>, CountZeros<Widening>,
                                      CountTies<Widening>>;
      auto* const summaries =
          runtime.workspace.take<Summary<Real>>(problem.groups.count * problem.points());
      const Real sign = problem.reduce == Reduce::amin ? -1 : 1;
      fold_lists(runtime, "strew::summarise", problem, Fold{{{widening}, summaries, sign}}, choice);
      result = summaries;
    }
  });
  return result;
}

void find_winners(Runtime& runtime, const GradientProblem& problem, bool by_offset,
                  const Choice& choice) {
  const bool is_min = problem.reduce == Reduce::amin;
  const auto find = [&](auto widening) {
    using Wide = typename decltype(widening)::Wide;
    Wide direction;
    if constexpr (std::is_integral_v<Wide>) {
      direction = (widening.sign != 0 ? top_bit<Wide> : 0) ^ mask_if<Wide>(is_min);
    } else {
      direction = is_min ? -1 : 1;
    }
    fold_lists(runtime, "strew::find_winners", problem,
               FindWinner<decltype(widening)>{{widening}, direction, by_offset}, choice);
  };
  if (is_real_float(problem.dtype)) return with_real_widening(problem.dtype, find);
  with_integer_widening(problem.dtype, find);
}

void sum_broadcast_gradients(Runtime& runtime, const GradientProblem& problem,
                             const Choice& choice) {
  with_real_widening(problem.dtype, [&](auto widening) {
    fold_lists(runtime, "strew::sum_broadcast", problem, SumWide<decltype(widening)>{}, choice);
  });
}

}  // namespace strew::detail
