#pragma once

// The gradient of one member of a list, for each reduction.

#include "ops/kernels/gradients/gradient_kernels.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {

template <class Real>
struct Summary {
  Real value;   ///< the extreme; or the product without its zeros
  Real detail;  ///< the gradient of each tie; or the number of those zeros
};

template <class Real>
STREW_INLINE bool are_tied(Real a, Real b) {
  return static_cast<bool>((a == b) | ((a != a) & (b != b)));  // NOLINT(misc-redundant-expression)
}

/// Whether `b` beats `a` as a maximum. NaN beats every number.
template <class Real>
STREW_INLINE bool exceeds(Real b, Real a) {
  return static_cast<bool>(!(b <= a) & (a == a));  // NOLINT(misc-redundant-expression)
}

// A rule's `gradient` takes the list's gradient, the member's `divisor_of`, a function that gives
// the member's value, and the list's summary.

/// `sum`, `mean` and `assign`.
struct LinearRule {
  static constexpr bool has_summary = false;

  template <class Real, class Value>
  STREW_INLINE static Real gradient(Real grad, Real divisor, const Value& /*value*/,
                                    const Summary<Real>* /*summary*/) {
    return divisor == 1 ? grad : divisor == 0 ? 0 : grad / divisor;
  }
};

struct ExtremeRule {
  static constexpr bool has_summary = true;

  template <class Real, class Value>
  STREW_INLINE static Real gradient(Real /*grad*/, Real /*divisor*/, const Value& value,
                                    const Summary<Real>* summary) {
    const Real part = summary->detail;
    return are_tied(value(), summary->value) ? part : 0;
  }
};

struct ProductRule {
  static constexpr bool has_summary = true;

  template <class Real, class Value>
  STREW_INLINE static Real gradient(Real grad, Real /*divisor*/, const Value& value,
                                    const Summary<Real>* summary) {
    const Real x = value();
    const Real upstream = grad * (summary->value / (x == 0 ? 1 : x));
    return summary->detail == (x == 0 ? Real{1} : Real{0}) ? upstream : 0;
  }
};

/// What a linear reduction divides the gradient by; 0 if the member gets none.
template <class Real>
STREW_INLINE Real divisor_of(Reduce reduce, int64_t length, bool is_last) {
  if (reduce == Reduce::mean) return static_cast<Real>(length);
  return reduce != Reduce::assign || is_last ? 1 : 0;
}

/// Those of a patch of a group's lists; null for a rule that has none.
template <class Rule, class Real>
STREW_INLINE const Summary<Real>* summaries_of(const void* all, const GradientProblem& problem,
                                               int64_t group, int64_t point) {
  if (!Rule::has_summary) return nullptr;
  return static_cast<const Summary<Real>*>(all) + group * problem.points() + point;
}

/// Calls visit(widening, rule).
template <class Visit>
void with_rule(const GradientProblem& problem, const Visit& visit) {
  with_real_widening(problem.dtype, [&](auto widening) {
    if (problem.reduce == Reduce::prod) return visit(widening, ProductRule{});
    if (problem.reduce == Reduce::amin || problem.reduce == Reduce::amax) {
      return visit(widening, ExtremeRule{});
    }
    visit(widening, LinearRule{});
  });
}

/// The shares of a patch of one member: share(c) is that of its c-th point.
template <class Widening, class Rule>
struct MemberGradients {
  using Value = typename Widening::Value;
  using Real = typename Widening::Wide;

  const Value* grad;
  const Value* values;
  const Summary<Real>* summaries;
  int64_t grad_step;
  int64_t value_step;
  Real weight;
  Real divisor;

  STREW_INLINE Real operator()(int64_t c) const {
    return Rule::gradient(
        Widening::widen(grad[c * grad_step]), divisor,
        [&]() STREW_LAMBDA { return weight * Widening::widen(values[c * value_step]); },
        Rule::has_summary ? summaries + c : nullptr);
  }
};

}  // namespace strew::detail
