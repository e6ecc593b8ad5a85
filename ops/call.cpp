#include "ops/call.hpp"

#include "framework/core/layout.hpp"
#include "framework/core/names.hpp"
#include "ops/kernels/map.hpp"

namespace strew::detail {
namespace {

void check_placement(const ConstTensor& operand, const OperandName& name) {
  if (operand.size() == 0) return;
  if (operand.memory() != kernel_memory) {
    reject(name, " is in ", on_gpu ? "host" : "device", " memory, which the ", backend,
           " backend cannot read");
  }
  const int64_t alignment = size_of(on_gpu ? operand.dtype() : part_type(operand.dtype()));
  if (reinterpret_cast<std::uintptr_t>(operand.data()) % static_cast<std::uintptr_t>(alignment) !=
      0) {
    reject(name, " is not aligned to ", alignment, " bytes");
  }
}

}  // namespace

ConstTensor private_copy(Runtime& runtime, const ConstTensor& operand) {
  const ConstTensor distinct = without_repeats(operand);
  const Tensor copy(runtime.workspace.take<std::byte>(distinct.size() * size_of(operand.dtype())),
                    operand.dtype(), distinct.shape(), row_major_strides(distinct.shape()),
                    kernel_memory);
  copy_elements(runtime, copy, distinct);
  return restrided(copy, operand.shape(), broadcast_strides(copy, operand.shape()).value());
}

std::ostream& operator<<(std::ostream& out, const OperandName& operand) {
  out << operand.name;
  return operand.entry < 0 ? out : out << '[' << operand.entry << ']';
}

Call::Call(Context& context, const Tensor& destination, const char* destination_name)
    : runtime_(Runtime::of(context)),
      scope_(runtime_.workspace),
      destination_(destination),
      destination_name_(destination_name) {
  runtime_.decision = {"none", "no launch", "nothing is selected"};
  check_placement(destination, {destination_name});
  if (overlaps_itself(destination)) {
    reject(destination_name, " cannot be written, because its elements overlap: shape ",
           destination.shape(), ", strides ", destination.strides());
  }
}

ConstTensor Call::source(const ConstTensor& operand, const OperandName& name) const {
  check_placement(operand, name);
  return spans_intersect(operand, destination_) ? private_copy(runtime_, operand) : operand;
}

Index Call::source(const Index& operand, const OperandName& name) const {
  if (operand.base() != 0 && operand.base() != 1) {
    reject("the base of ", name, " is ", operand.base(), ", but must be 0 or 1");
  }
  return {source(operand.values(), name), operand.base()};
}

ConstTensor Call::values(const ConstTensor& operand, const char* name) const {
  if (operand.dtype() != destination_.dtype()) {
    reject(name, " is ", name_of(operand.dtype()), ", but ", destination_name_, " is ",
           name_of(destination_.dtype()));
  }
  return source(operand, {name});
}

}  // namespace strew::detail
