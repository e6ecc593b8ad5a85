#include "framework/batch/operators/analysis_steps.hpp"

#include "ops/core/element.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

batch::Kernel prepare_bucketize(batch::Step& step) {
  const ConstTensor& input = step.operand("input");
  const ConstTensor& boundaries = step.operand("boundaries");
  const Tensor result = step.result(DType::int64, bucketize_shape(input, boundaries));
  const BucketizeOptions options{.right = step.option<bool>("right")};
  return [=](Context& context) { bucketize(context, result, input, boundaries, options); };
}

const ConstTensor& integer_operand(batch::Step& step, const char* name) {
  const ConstTensor& operand = step.operand(name);
  if (!is_integer(operand.dtype())) {
    reject(name, " is ", name_of(operand.dtype()),
           ", but must have an integer type; { from = ..., dtype = \"int64\" } converts it");
  }
  return operand;
}

batch::Kernel prepare_argsort(batch::Step& step) {
  const ConstTensor& keys = integer_operand(step, "keys");
  if (keys.rank() != 1) reject("keys has shape ", keys.shape(), ", but must be a vector");
  const Tensor order = step.result(DType::int64, keys.shape());
  return [=](Context& context) { argsort(context, order, keys); };
}

batch::Kernel prepare_unique(batch::Step& step) {
  const ConstTensor& input = integer_operand(step, "input");
  const Tensor values = step.result_of_at_most(input.dtype(), {input.size()});
  const Tensor inverse = step.result(DType::int64, input.shape());
  const Tensor counts = step.result_of_at_most(DType::int64, {input.size()});
  return [=, &step](Context& context) {
    step.keep_rows(unique(context, values, inverse, counts, input));
  };
}

batch::Kernel prepare_elementwise(Elementwise op, batch::Step& step) {
  const ConstTensor& input = step.operand("input");
  const auto other = op == Elementwise::sqrt ? std::nullopt : std::optional(step.operand("other"));
  try {
    const Tensor result = step.result(is_comparison(op) ? DType::boolean : input.dtype(),
                                      elementwise_shape(op, input, other));
    return [=](Context& context) { elementwise(context, op, result, input, other); };
  } catch (const TypeError& error) {
    if (is_complex(input.dtype()) && other.value_or(input).dtype() == input.dtype()) throw;
    reject_type(error.what(), "; { from = ..., dtype = ... } converts an operand");
  }
}

batch::Operator elementwise_operator(Elementwise op, std::string_view name) {
  std::vector<std::string> operands{"input"};
  if (op != Elementwise::sqrt) operands.emplace_back("other");
  return {.name = std::string(name),
          .operands = operands,
          .prepare = std::bind_front(prepare_elementwise, op),
          .converts_literals = true};
}

}  // namespace

std::vector<batch::Operator> analysis_operators() {
  std::vector<batch::Operator> operators{
      {"bucketize", {"input", "boundaries"}, {{"right", false}}, prepare_bucketize},
      {"argsort", {"keys"}, {}, prepare_argsort},
      {"unique", {"input"}, {}, prepare_unique, {"values", "inverse", "counts"}}};
  for (int op = 0; const std::string_view name : elementwise_names)
    operators.push_back(elementwise_operator(static_cast<Elementwise>(op++), name));
  return operators;
}

}  // namespace strew::detail
