#include "framework/batch/evaluate.hpp"

#include <algorithm>

#include "framework/core/host_tensor.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/names.hpp"
#include "framework/core/text.hpp"
#include "framework/io/reader.hpp"

namespace strew::detail {
namespace {

void store(const Tensor& tensor, int64_t position, const Scalar& value) {
  if (!store_element(tensor.dtype(), address_at(tensor, position), value)) {
    throw ArgumentError(text("the value ", value, " does not fit ", name_of(tensor.dtype())));
  }
}

struct Loader {
  const Held& held;
  std::optional<DType> literal_type;

  ConstTensor operator()(const DatasetSource& source) const {
    const auto found = held.datasets.find(source);
    return found != held.datasets.end() ? found->second : read_dataset(source.file, source.dataset);
  }

  ConstTensor operator()(const ResultSource& source) const { return held.results.at(source.name); }

  ConstTensor operator()(const Literal& literal) const {
    Tensor tensor = allocate("strew::literal", literal_type.value_or(literal.dtype), literal.shape);
    int64_t position = 0;
    for (const Scalar& value : literal.values) store(tensor, position++, value);
    return tensor;
  }

  ConstTensor operator()(const Constant& constant) const {
    Tensor tensor = allocate("strew::constant", constant.dtype, constant.shape);
    if (tensor.size() > 0) store(tensor, 0, constant.fill);
    for (int64_t filled = 1; filled < tensor.size(); filled *= 2) {
      copy_bytes(address_at(tensor, filled), tensor.data(),
                 lesser(filled, tensor.size() - filled) * size_of(tensor.dtype()));
    }
    return tensor;
  }
};

ConstTensor permuted(const ConstTensor& tensor, const Shape& order) {
  Shape dims;
  for (const int64_t dim : order) dims.push_back(dim < 0 ? dim + tensor.rank() : dim);
  bool is_permutation = dims.rank() == tensor.rank();
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    is_permutation = is_permutation && std::count(dims.begin(), dims.end(), dim) == 1;
  }
  if (!is_permutation) {
    throw ArgumentError(text("permute ", order, " must name each dimension of the shape ",
                             tensor.shape(), " once"));
  }
  Shape shape;
  Shape strides;
  for (const int64_t dim : dims) {
    shape.push_back(tensor.shape()[static_cast<int>(dim)]);
    strides.push_back(tensor.strides()[static_cast<int>(dim)]);
  }
  return restrided(tensor, shape, strides);
}

ConstTensor expanded(const ConstTensor& tensor, const Shape& shape) {
  const auto strides = broadcast_strides(tensor, shape);
  if (!strides || shape.rank() < tensor.rank()) {
    throw ArgumentError(text("the shape ", tensor.shape(), " does not expand to ", shape));
  }
  return restrided(tensor, shape, *strides);
}

}  // namespace

ConstTensor evaluate(const Runtime& runtime, const Operand& operand, const Held& held,
                     std::optional<DType> literal_type) {
  // A literal goes straight to the first type that is asked for, so that it rounds once.
  const auto typed =
      std::find_if(operand.adjustments.begin(), operand.adjustments.end(),
                   [](const Adjustment& adjustment) { return adjustment.dtype.has_value(); });
  if (typed != operand.adjustments.end()) literal_type = typed->dtype;

  ConstTensor tensor = std::visit(Loader{held, literal_type}, operand.source);
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.dtype.value_or(tensor.dtype()) != tensor.dtype()) {
      tensor = converted(runtime.in_memory(tensor, Memory::host), *adjustment.dtype);
    }
    if (adjustment.slice) tensor = sliced(tensor, *adjustment.slice);
    if (adjustment.permute) tensor = permuted(tensor, *adjustment.permute);
    if (adjustment.expand) tensor = expanded(tensor, *adjustment.expand);
  }
  return tensor;
}

}  // namespace strew::detail
