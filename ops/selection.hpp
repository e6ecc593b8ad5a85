#pragma once

// What an operator's index operands pick from a table, whichever way the data then moves.

#include <vector>

#include "ops/call.hpp"

namespace strew::detail {

/// A dimension of the table that an index operand addresses.
struct IndexedAxis {
  Index index;
  OperandName name;
  int dim;  ///< of the table
  int64_t extent;
  int64_t stride;
  Shape index_strides{};  ///< over the selection's shape
};

/// The element at point p of `shape` is the table's at p . table_strides, plus for each axis its
/// stride times the key of the index at p . index_strides.
struct Selection {
  Shape shape;
  Shape table_strides;
  std::vector<IndexedAxis> axes;
};

/// As `gather` and `scatter` pick.
Selection select_elements(const Call& call, const ConstTensor& table, int dim, const Index& index);

/// As `index_select` and `index_reduce` pick.
Selection select_slices(const Call& call, const ConstTensor& table, int dim, const Index& index);
Shape shape_of_slices(const ConstTensor& table, int dim, const ConstTensor& index);

/// As `index` and `index_put` pick.
Selection select_advanced(const Call& call, const ConstTensor& table, const Indices& indices);

/// A rank-0 tensor counts as a vector of one element wherever a dimension must be named.
ConstTensor at_least_vector(const ConstTensor& tensor);

void require_integers(const ConstTensor& index, const OperandName& name);

}  // namespace strew::detail
