#include "ops/api/elementwise.hpp"

#include "ops/core/layout.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {
namespace {

std::string_view elementwise_name(Elementwise op) {
  return names_of(op)[static_cast<std::size_t>(op)];
}

bool is_defined(Elementwise op, DType dtype) {
  if (op == Elementwise::divide || op == Elementwise::sqrt) return is_real_float(dtype);
  if (op == Elementwise::subtract) return dtype != DType::boolean;
  return !is_complex(dtype) || !is_comparison(op) || op >= Elementwise::equal;
}

}  // namespace

ConstTensor elementwise_result(Elementwise op, const ConstTensor& input, const ConstTensor& other) {
  return as_operator(elementwise_name(op), [&] {
    const DType dtype = input.dtype();
    constexpr const char* advice = "; { from = ..., dtype = ... } converts an operand";
    if (other.dtype() != dtype)
      reject_type("other is ", name_of(other.dtype()), ", but input is ", name_of(dtype), advice);
    if (!is_defined(op, dtype))
      reject_type("it is not defined for ", name_of(dtype), is_complex(dtype) ? "" : advice);
    const auto shape = broadcast_shapes(input.shape(), other.shape());
    if (!shape) {
      reject("input has shape ", input.shape(), " and other ", other.shape(),
             ", which do not broadcast");
    }
    return meta_tensor(is_comparison(op) ? DType::boolean : dtype, *shape);
  });
}

void elementwise(Context& context, Elementwise op, const Tensor& result, const ConstTensor& input,
                 const ConstTensor& other) {
  as_operator(elementwise_name(op), [&] {
    Runtime& runtime = Runtime::of(context);
    const auto broadcast = [&](const ConstTensor& operand) {
      return restrided(operand, result.shape(), broadcast_strides(operand, result.shape()).value());
    };
    apply_elementwise(runtime, op, result, broadcast(input), broadcast(other));
    const int64_t read = input.size() + (op == Elementwise::sqrt ? 0 : other.size());
    runtime.decision = {name_of(Strategy::scalar), "RangePolicy", "element by element",
                        read * size_of(input.dtype()) + result.size() * size_of(result.dtype())};
  });
}

}  // namespace strew::detail
