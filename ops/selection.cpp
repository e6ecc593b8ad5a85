#include "ops/selection.hpp"

#include "framework/core/layout.hpp"
#include "framework/core/names.hpp"

namespace strew::detail {
namespace {

int checked_dim(int dim, const ConstTensor& table) {
  const int rank = std::max(table.rank(), 1);
  if (dim < -rank || dim >= rank) {
    reject("dim ", dim, " is out of range for an input of shape ", table.shape());
  }
  return dim < 0 ? dim + rank : dim;
}

IndexedAxis indexed_axis(const Call& call, const ConstTensor& table, int dim, const Index& index) {
  require_integers(index.values(), {});
  return {call.source(index, {}), {}, dim, table.shape()[dim], table.strides()[dim]};
}

/// `outer` with the entry at `dim` replaced by all of `inner`.
Shape spliced(const Shape& outer, int dim, const Shape& inner) {
  Shape shape;
  for (int d = 0; d < dim; ++d) shape.push_back(outer[d]);
  for (const int64_t value : inner) shape.push_back(value);
  for (int d = dim + 1; d < outer.rank(); ++d) shape.push_back(outer[d]);
  return shape;
}

}  // namespace

ConstTensor at_least_vector(const ConstTensor& tensor) {
  return tensor.rank() > 0 ? tensor : restrided(tensor, {1}, {1});
}

void require_integers(const ConstTensor& index, const OperandName& name) {
  if (!is_integer(index.dtype())) {
    reject(name, " must hold integers, but is ", name_of(index.dtype()));
  }
}

Selection select_elements(const Call& call, const ConstTensor& table, int dim, const Index& index) {
  const ConstTensor input = at_least_vector(table);
  IndexedAxis axis = indexed_axis(call, input, checked_dim(dim, table), index);
  const ConstTensor& values = axis.index.values();
  axis.index_strides = values.strides();
  Selection selection{values.shape(), filled_shape(values.rank(), 0), {axis}};
  if (std::max(values.rank(), 1) != input.rank()) {
    reject("index has shape ", values.shape(), ", but must have the rank of input, ",
           table.shape());
  }
  for (int d = 0; d < values.rank(); ++d) {
    if (d == axis.dim) continue;
    if (values.shape()[d] > input.shape()[d] && values.size() > 0) {
      reject("index has shape ", values.shape(), ", which exceeds that of input, ", table.shape(),
             ", in dimension ", d);
    }
    selection.table_strides[d] = input.strides()[d];
  }
  return selection;
}

Shape shape_of_slices(const ConstTensor& table, int dim, const ConstTensor& index) {
  return spliced(table.shape(), checked_dim(dim, table), index.shape());
}

Selection select_slices(const Call& call, const ConstTensor& table, int dim, const Index& index) {
  IndexedAxis axis = indexed_axis(call, at_least_vector(table), checked_dim(dim, table), index);
  const ConstTensor& values = axis.index.values();
  axis.index_strides = spliced(filled_shape(table.rank(), 0), axis.dim, values.strides());
  return {shape_of_slices(table, dim, values),
          spliced(table.strides(), axis.dim, filled_shape(values.rank(), 0)),
          {axis}};
}

}  // namespace strew::detail
