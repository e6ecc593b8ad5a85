#pragma once

// Helpers for all kinds of step: converting options for the operators, and allocating results.

#include "framework/batch/operators/registry.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {

inline bool is_backward(const Arguments& a) { return a.values.contains("grad"); }
inline const ConstTensor& input_of(const Arguments& a) { return a.values.at("input"); }
inline const ConstTensor& src_of(const Arguments& a) { return a.values.at("src"); }
inline const ConstTensor& grad_of(const Arguments& a) { return a.values.at("grad"); }
inline const Index& index_of(const Arguments& a) { return a.indices.at(0).value(); }
std::optional<ConstTensor> weights_of(const Arguments& a);

/// Runs `body`, and replaces the function name that starts any error message with `name`. A deck
/// names operators, so its user should not see the names of a plan's methods.
template <class Body>
auto with_operator_name(std::string_view name, const Body& body) {
  const auto rename = [&](std::string_view message) {
    return text(name, message.substr(std::min(message.find(": "), message.size())));
  };
  return with_reworded_errors(rename, body);
}

/// Returns the plan cached by an earlier iteration of a loop, or else make().
template <class Make>
auto plan_for(const Arguments& a, const Make& make) {
  if (a.kept_plan == nullptr) return make();
  if (!a.kept_plan->has_value()) *a.kept_plan = make();
  return std::any_cast<decltype(make())>(*a.kept_plan);
}

GatherOptions gather_options(const StepOptions& o);
/// The winners, if requested, are the last of `results`.
ScatterOptions scatter_options(const StepOptions& o, const std::vector<Tensor>& results);

/// Allocates a result and zeroes it, so that the timed call does not pay for page faults.
Tensor new_result(Context& context, DType dtype, const Shape& shape);

Prepared with_results(const Arguments& a, const std::vector<Tensor>& results);

/// A step that reduces into `result`, with a second result for the winners if they are requested.
Prepared reducing_into(Context& context, const Arguments& a, const Tensor& result);

/// The result is a copy of `input`, which each run starts from.
Prepared updating_input(Context& context, const Arguments& a);

/// Adds a result for each operand that has a gradient.
Gradients new_gradients(Context& context, const Arguments& a, Prepared& step);

}  // namespace strew::detail
