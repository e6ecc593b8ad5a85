#pragma once

// What all kinds of step share: their options as the operators take them, and their results.

#include "framework/batch/operators/registry.hpp"
#include "framework/core/errors.hpp"

namespace strew::detail {

inline bool is_backward(const Arguments& a) { return a.values.contains("grad"); }
inline const ConstTensor& input_of(const Arguments& a) { return a.values.at("input"); }
inline const ConstTensor& src_of(const Arguments& a) { return a.values.at("src"); }
inline const ConstTensor& grad_of(const Arguments& a) { return a.values.at("grad"); }

/// A deck's user has named an operator, and knows no plan. So this puts `name` in the place of the
/// plan's at the start of any error.
template <class Body>
auto in_name_of(std::string_view name, const Body& body) {
  const auto rename = [&](std::string_view message) {
    return text(name, message.substr(std::min(message.find(": "), message.size())));
  };
  return with_reworded_errors(rename, body);
}

/// Sets every byte of every element.
void fill_bytes(Context& context, const Tensor& tensor, unsigned char byte);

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
