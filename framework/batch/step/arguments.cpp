#include "framework/batch/step/arguments.hpp"

namespace strew::detail {

Arguments collect_arguments(const Step& step,
                            const std::function<ConstTensor(const OperandRequest&)>& load) {
  Arguments arguments{step.options};
  const auto named = [&](const OperandRequest& request) {
    return with_operand_name(request.key, [&] { return load(request); });
  };
  const std::string typed_by(step.op->operands.front());
  const DType dtype =
      (arguments.values[typed_by] = named({typed_by, step.values.at(typed_by), {}, false})).dtype();
  for (const auto& [key, operand] : step.values) {
    if (key == typed_by) continue;
    const auto* const literal = std::get_if<Literal>(&operand.source);
    OperandRequest request{key, operand, {}, false};
    if (key != "mask") {
      request.literal_type = dtype;
    } else if (literal != nullptr && literal->values.empty()) {
      request.literal_type = DType::boolean;  // the literal [] has no type of its own
    }
    arguments.values[key] = named(request);
  }
  for (const IndexOperand& index : step.indices) {
    auto& entry = arguments.indices.emplace_back();
    if (index.operand)
      entry = Index(named({index.key, *index.operand, {}, true}), index.operand->index_base);
  }
  return arguments;
}

}  // namespace strew::detail
