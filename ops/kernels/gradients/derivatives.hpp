#pragma once

// The derivative of each reduction with respect to one item x of a list, where g is the gradient of
// the list's result:
// - `sum`: g; `mean`: g / length; `assign`: g for the last item, and 0 for the others;
// - `amin`, `amax`: g / ties if x equals the result, else 0;
// - `prod`: g times the product of the other items.
//
// The last two need a `Summary` of the whole list, which list_summaries.cpp computes beforehand.

#include "ops/kernels/gradients/gradient_kernels.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {

template <class Real>
struct Summary {
  Real value;   ///< `amin`, `amax`: the result; `prod`: the product of the non-zero items
  Real detail;  ///< `amin`, `amax`: the gradient of each tied item; `prod`: the number of zeros
};

/// Equality under which two NaNs are equal. It uses `|` and `&` to avoid branches.
template <class Real>
STREW_INLINE bool are_tied(Real a, Real b) {
  return ((a == b) | ((a != a) & (b != b))) != 0;  // NOLINT(misc-redundant-expression)
}

/// Whether `b` beats `a` as a maximum. NaN beats every number.
template <class Real>
STREW_INLINE bool exceeds(Real b, Real a) {
  return (((b <= a) == 0) & (a == a)) != 0;  // NOLINT(misc-redundant-expression)
}

// Each rule's `gradient` takes the gradient of the list's result, the member's `divisor_of`, a
// function that loads the member's value (so that a rule need not read it), and the list's summary.

/// `sum`, `mean` and `assign`.
struct LinearRule {
  static constexpr bool has_summary = false;

  template <class Real, class Value>
  STREW_INLINE static Real gradient(Real grad, Real divisor, const Value& /*value*/,
                                    const Summary<Real>* /*summary*/) {
    return divisor == 1 ? grad : divisor == 0 ? 0 : grad / divisor;
  }
};

/// `amin` and `amax`.
struct ExtremeRule {
  static constexpr bool has_summary = true;

  template <class Real, class Value>
  STREW_INLINE static Real gradient(Real /*grad*/, Real /*divisor*/, const Value& value,
                                    const Summary<Real>* summary) {
    const Real part = summary->detail;
    return are_tied(value(), summary->value) ? part : 0;
  }
};

/// `prod`. An item's gradient is 0 if any other item is zero.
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

/// What `LinearRule` divides the gradient by, or 0 if the member's gradient is zero.
template <class Real>
STREW_INLINE Real divisor_of(Reduce reduce, int64_t length, bool is_last) {
  if (reduce == Reduce::mean) return static_cast<Real>(length);
  return reduce != Reduce::assign || is_last ? 1 : 0;
}

/// The summaries of a group's lists from `point` on, or null if the rule uses none.
template <class Rule, class Real>
STREW_INLINE const Summary<Real>* summaries_of(const void* all, const GradientProblem& problem,
                                               int64_t group, int64_t point) {
  if (!Rule::has_summary) return nullptr;
  return static_cast<const Summary<Real>*>(all) + group * problem.points() + point;
}

/// Calls visit(widening, rule) with the types for the problem's element type and reduction.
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

/// Calls visit(widening, rule, is_exact), where the last is a constant too. A product has no exact
/// form.
template <class Visit>
void with_rule_and_order(const GradientProblem& problem, const Visit& visit) {
  with_rule(problem, [&](auto widening, auto rule) {
    if constexpr (!std::is_same_v<decltype(rule), ProductRule>) {
      if (problem.is_exact) return visit(widening, rule, std::true_type{});
    }
    visit(widening, rule, std::false_type{});
  });
}

/// The gradients of one member over a block of columns. Calling it with c gives that of column c.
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
