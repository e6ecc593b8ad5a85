#include "framework/batch/operators/step_helpers.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/runtime.hpp"

namespace strew::detail {

std::optional<ConstTensor> weights_of(const Arguments& a) {
  const auto weights = a.values.find("weights");
  return weights != a.values.end() ? std::optional(weights->second) : std::nullopt;
}

GatherOptions gather_options(const StepOptions& o) {
  return {o.bounds, o.fill, o.order, o.strategy};
}

ScatterOptions scatter_options(const StepOptions& o, const std::vector<Tensor>& results) {
  return {o.reduce, o.include_self, o.bounds,
          o.order,  o.strategy,     o.winners ? Winners(results.back()) : Winners()};
}

Tensor new_result(Context& context, DType dtype, const Shape& shape) {
  if (Runtime::of(context).is_dry()) return meta_tensor(dtype, shape);
  Tensor result = allocate("strew::result", dtype, shape, kernel_memory);
  fill_with_zeros(Runtime::of(context), result);
  return result;
}

Prepared with_results(const Arguments& a, const std::vector<Tensor>& results) {
  return {.results = results, .is_planned = a.options.plan};
}

Prepared reducing_into(Context& context, const Arguments& a, const Tensor& result) {
  Prepared step = with_results(a, {result});
  if (a.options.winners) step.results.push_back(new_result(context, DType::int64, result.shape()));
  return step;
}

Prepared updating_input(Context& context, const Arguments& a) {
  const ConstTensor& input = input_of(a);
  const Tensor result = Runtime::of(context).is_dry()
                            ? meta_tensor(input.dtype(), input.shape(), input.strides())
                            : allocate_like("strew::result", input, kernel_memory);
  Prepared step = reducing_into(context, a, result);
  step.reset = [result, &context, &a] { Runtime::of(context).copy_span(result, input_of(a)); };
  return step;
}

Gradients new_gradients(Context& context, const Arguments& a, Prepared& step) {
  const auto gradient = [&](const char* key) -> std::optional<Tensor> {
    const auto operand = a.values.find(key);
    if (operand == a.values.end()) return std::nullopt;
    return step.results.emplace_back(
        new_result(context, operand->second.dtype(), operand->second.shape()));
  };
  return {gradient("input"), gradient("src"), gradient("weights")};
}

}  // namespace strew::detail
