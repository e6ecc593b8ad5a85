#pragma once

// What all kinds of step share: their options as the operators take them, and their results.

#include "framework/batch/registry.hpp"

namespace strew::detail {

inline const ConstTensor& input_of(const Arguments& a) { return a.values.at("input"); }
inline const ConstTensor& grad_of(const Arguments& a) { return a.values.at("grad"); }

GatherOptions gather_options(const StepOptions& o);
ScatterOptions scatter_options(const StepOptions& o, const std::vector<Tensor>& results);
FusedOptions fused_options(const Arguments& a, const std::vector<Tensor>& results);

/// It is cleared so that the timed call does not pay for the first touch of its pages.
Tensor new_result(Context& context, DType dtype, const Shape& shape);

Prepared with_results(const Arguments& a, const std::vector<Tensor>& results);

/// With the winners too, if the step has them.
Prepared reducing_into(Context& context, const Arguments& a, const Tensor& result);

/// The result is a copy of `input`, which each run starts from.
Prepared updating_input(Context& context, const Arguments& a);

/// Adds a result for each operand that has a gradient.
Gradients new_gradients(Context& context, const Arguments& a, Prepared& step);

}  // namespace strew::detail
