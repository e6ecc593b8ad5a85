#include "ops/selection/call.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

void check_placement(const Runtime& runtime, const ConstTensor& operand, const OperandName& name) {
  if (operand.size() == 0) return;
  const std::string_view why = runtime.why_unreachable(operand.data(), operand.memory());
  if (!why.empty()) reject(name, " is ", why);
  if (operand.dtype() == DType::opaque) return;  // moved in words that suit any alignment
  const int64_t alignment = size_of(on_gpu ? operand.dtype() : part_type(operand.dtype()));
  if (reinterpret_cast<std::uintptr_t>(operand.data()) % static_cast<std::uintptr_t>(alignment) !=
      0) {
    reject(name, " is not aligned to ", alignment, " bytes");
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const OperandName& operand) {
  out << operand.name;
  return operand.entry < 0 ? out : out << '[' << operand.entry << ']';
}

Call::Call(Context& context) : runtime_(Runtime::of(context)), scope_(runtime_.workspace) {
  runtime_.decision = {"none", "no launch", "nothing is selected"};
}

Call::Call(Context& context, const Tensor& destination, const char* name, Elements elements)
    : Call(context) {
  elements_ = elements;
  has_type_of(destination, name);
  writes(destination, name);
}

void Call::differentiates(const ConstTensor& operand, const char* name) {
  if (!is_real_float(operand.dtype())) {
    reject_type("only real floating types have gradients, and ", name, " is ",
                name_of(operand.dtype()));
  }
  has_type_of(operand, name);
}

void Call::has_type_of(const ConstTensor& operand, const char* name) {
  dtype_ = operand.dtype();
  element_bytes_ = operand.element_bytes();
  type_operand_ = name;
}

void Call::writes(const Tensor& destination, const char* name) {
  check_operand(destination, {name});
  if (overlaps_itself(destination)) {
    reject(name, " cannot be written, because its elements overlap: shape ", destination.shape(),
           ", strides ", destination.strides());
  }
  if (const Destination* const other = overlapping(destination)) {
    reject(name, " and ", other->name, " are both written, but their memory overlaps");
  }
  destinations_.at(destination_count_++) = {&destination, name};
}

void Call::writes_positions(const Tensor& destination, const char* name, int64_t highest) {
  const DType dtype = destination.dtype();
  if (!is_integer(dtype) || destination.rank() != 1) {
    reject(name, " must be a vector of integers, but is ", name_of(dtype), " of shape ",
           destination.shape());
  }
  if (int64_t probe = 0; !store_element(dtype, &probe, max(highest, 0))) {
    reject(name, " is ", name_of(dtype), ", which cannot hold ", highest);
  }
  writes(destination, name);
}

void Call::writes_gradients(const Gradients& gradients, const ConstTensor* input,
                            const ConstTensor* src, const ConstTensor* weights) {
  const auto add = [&](const std::optional<Tensor>& gradient, const ConstTensor* operand,
                       const char* name) {
    if (!gradient) return;
    if (operand == nullptr) reject(name, " is asked for, but the call has no such operand");
    require_type(*gradient, name);
    require_shape(*gradient, name, operand->shape());
    writes(*gradient, name);
  };
  add(gradients.input, input, "the gradient of input");
  add(gradients.src, src, "the gradient of src");
  add(gradients.weights, weights, "the gradient of weights");
}

const Call::Destination* Call::overlapping(const ConstTensor& operand) const {
  for (std::size_t i = 0; i < destination_count_ && !runtime_.is_dry(); ++i) {
    if (may_share_elements(operand, *destinations_[i].tensor)) return &destinations_[i];
  }
  return nullptr;
}

ConstTensor Call::source(const ConstTensor& operand, const OperandName& name) const {
  check_operand(operand, name);
  return overlapping(operand) != nullptr ? private_copy(runtime_, operand) : operand;
}

Index Call::source(const Index& operand, const OperandName& name) const {
  if (operand.base() != 0 && operand.base() != 1) {
    reject("the base of ", name, " is ", operand.base(), ", but must be 0 or 1");
  }
  const ConstTensor values = source(operand.values(), name);
  // Lowering takes a stride of 0 to mean that all slices share the first one's indices, which an
  // empty index does not have.
  return {values.size() > 0 ? values
                            : restrided(values, values.shape(), filled_shape(values.rank(), 1)),
          operand.base()};
}

void Call::check_operand(const ConstTensor& operand, const OperandName& name) const {
  if (operand.dtype() == DType::opaque && elements_ == Elements::numbers)
    reject_type(name, " holds structs, but this call takes only numbers");
  check_placement(runtime_, operand, name);
}

void Call::require_type(const ConstTensor& operand, const char* name) const {
  if (operand.dtype() != dtype_ || operand.element_bytes() != element_bytes_) {
    reject_type(name, " is ", type_text(operand.dtype(), operand.element_bytes()), ", but ",
                type_operand_, " is ", type_text(dtype_, element_bytes_));
  }
}

ConstTensor Call::values(const ConstTensor& operand, const char* name) const {
  require_type(operand, name);
  return source(operand, {name});
}

ConstTensor Call::grad(const ConstTensor& operand, const Shape& result) const {
  if (operand.shape() != result) {
    reject("grad has shape ", operand.shape(), ", but must have that of the result, ", result);
  }
  return values(operand, "grad");
}

void require_shape(const ConstTensor& operand, const char* name, const Shape& shape) {
  if (operand.shape() != shape)
    reject(name, " has shape ", operand.shape(), ", but must have ", shape);
}

void require_dtype(const ConstTensor& operand, const char* name, DType dtype) {
  if (operand.dtype() != dtype)
    reject_type(name, " must be ", name_of(dtype), ", but is ", name_of(operand.dtype()));
}

void require_extent(int64_t extent) {
  if (extent < 0) reject("the extent ", extent, " is negative");
  element_count({extent});
}

void require_reachable_plan(const Runtime& runtime, const ConstTensor& part) {
  const std::string_view why = runtime.why_unreachable(part.data(), part.memory());
  if (!why.empty()) reject("the plan is ", why);
}

Scalar fetch_element(const Runtime& runtime, const ConstTensor& tensor, int64_t position) {
  std::complex<double> buffer;
  runtime.copy(&buffer, Memory::host, address_at(tensor, offset_at(tensor, position)),
               runtime.memory(), size_of(tensor.dtype()));
  return load_element(tensor.dtype(), &buffer);
}

}  // namespace strew::detail
