#include "strew/elementwise.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/elementwise/arithmetic.hpp"
#include "ops/selection/call.hpp"

namespace strew {

using namespace detail;

namespace {

std::string_view elementwise_name(Elementwise op) {
  return elementwise_names.at(static_cast<std::size_t>(op));
}

bool is_defined(Elementwise op, DType dtype) {
  if (dtype == DType::opaque) return false;
  if (op == Elementwise::divide || op == Elementwise::sqrt) return is_real_float(dtype);
  if (op == Elementwise::subtract) return dtype != DType::boolean;
  return !is_complex(dtype) || !is_comparison(op) || op >= Elementwise::equal;
}

Shape checked_elementwise_shape(Elementwise op, const ConstTensor& input,
                                const std::optional<ConstTensor>& other) {
  if (other.has_value() == (op == Elementwise::sqrt))
    reject(other ? "it takes no operand other" : "the operand other is missing");
  const DType dtype = input.dtype();
  if (other && other->dtype() != dtype)
    reject_type("other is ", name_of(other->dtype()), ", but input is ", name_of(dtype));
  if (!is_defined(op, dtype)) reject_type("it is not defined for ", name_of(dtype));
  if (!other) return input.shape();
  const auto shape = broadcast_shapes(input.shape(), other->shape());
  if (!shape) {
    reject("input has shape ", input.shape(), " and other ", other->shape(),
           ", which do not broadcast");
  }
  return *shape;
}

}  // namespace

Shape elementwise_shape(Elementwise op, const ConstTensor& input,
                        const std::optional<ConstTensor>& other) {
  return as_operator(elementwise_name(op),
                     [&] { return checked_elementwise_shape(op, input, other); });
}

void elementwise(Context& context, Elementwise op, const Tensor& result, const ConstTensor& input,
                 const std::optional<ConstTensor>& other) {
  as_operator(elementwise_name(op), [&] {
    const Call call(context, result, "result");
    require_shape(result, "result", checked_elementwise_shape(op, input, other));
    const DType dtype = is_comparison(op) ? DType::boolean : input.dtype();
    require_dtype(result, "result", dtype);
    const auto broadcast = [&](const ConstTensor& operand, const char* name) {
      return broadcast_to(call.source(operand, {name}), result.shape());
    };
    const ConstTensor left = broadcast(input, "input");
    apply_elementwise(call.runtime(), op, result, left, other ? broadcast(*other, "other") : left);
    const int64_t read = input.size() + (other ? other->size() : 0);
    call.runtime().decision = {name_of(Strategy::scalar), "RangePolicy", "element by element",
                               read * size_of(input.dtype()) + result.size() * size_of(dtype)};
  });
}

}  // namespace strew
