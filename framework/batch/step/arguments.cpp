#include "framework/batch/step/arguments.hpp"

namespace strew::detail {
namespace {

/// The operand whose type the literals take.
std::string typing_operand(const Step& step) {
  std::string chosen(step.op->operands.front());
  if (!step.op->registered) return chosen;
  for (const std::string& key : step.op->registered->operands) {
    const Operand& operand = step.values.at(key);
    if (!operand.is_untyped()) return key;
    if (operand.natural_type() > step.values.at(chosen).natural_type()) chosen = key;
  }
  return chosen;
}

}  // namespace

Arguments collect_arguments(const Step& step,
                            const std::function<ConstTensor(const OperandRequest&)>& load) {
  Arguments arguments{step.options};
  const auto named = [&](const OperandRequest& request) {
    return with_operand_name(request.key, [&] { return load(request); });
  };
  const std::string typed_by = typing_operand(step);
  const DType dtype =
      (arguments.values[typed_by] = named({typed_by, step.values.at(typed_by), {}, false})).dtype();
  const auto& registered = step.op->registered;
  for (const auto& [key, operand] : step.values) {
    if (key == typed_by) continue;
    const auto* const literal = std::get_if<Literal>(&operand.source);
    OperandRequest request{key, operand, {}, false};
    if (registered ? registered->converts_literals : key != "mask") {
      request.literal_type = dtype;
    } else if (!registered && literal != nullptr && literal->values.empty()) {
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
