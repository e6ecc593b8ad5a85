#include "ops/selection/selection.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/compact/compact.hpp"
#include "ops/selection/opaque.hpp"

namespace strew::detail {
namespace {

Index checked_index(const Call& call, const Index& index, const OperandName& name = {}) {
  require_integers(index.values(), name);
  return call.source(index, name);
}

IndexedAxis indexed_axis(const Shape& table, int dim, const Index& index,
                         const OperandName& name = {}) {
  return {index, name, dim, {dim, std::min(table.rank(), 1)}, extent_along(table, dim)};
}

/// `outer` with `count` entries from `first` on replaced by all of `inner`.
Shape spliced(const Shape& outer, int first, int count, const Shape& inner) {
  check_selected_rank(outer.rank() - count + inner.rank());
  Shape shape;
  for (int d = 0; d < first; ++d) shape.push_back(outer[d]);
  for (const int64_t value : inner) shape.push_back(value);
  for (int d = first + count; d < outer.rank(); ++d) shape.push_back(outer[d]);
  return shape;
}

Shape part_of(const Shape& shape, int first, int last) {
  Shape part;
  for (int d = first; d < last; ++d) part.push_back(shape[d]);
  return part;
}

Shape all_dims(const Shape& table) {
  Shape dims;
  for (int d = 0; d < table.rank(); ++d) dims.push_back(d);
  return dims;
}

Selection flat_selection(const Shape& table, const Index& index) {
  const ConstTensor& values = index.values();
  return {table,
          values.shape(),
          filled_shape(values.rank(), Selection::no_dim),
          {{index,
            {},
            IndexedAxis::flattened,
            {0, table.rank()},
            element_count(table),
            values.strides()}}};
}

}  // namespace

bool Selection::varies_along(int dim) const {
  return shape[dim] != 1 && std::any_of(axes.begin(), axes.end(), [&](const IndexedAxis& axis) {
           return axis.index_strides[dim] != 0;
         });
}

int checked_dim(int dim, const Shape& table) {
  const int rank = std::max(table.rank(), 1);
  if (dim < -rank || dim >= rank) {
    reject("dim ", dim, " is out of range for an input of shape ", table);
  }
  return dim < 0 ? dim + rank : dim;
}

void check_selected_rank(int rank) {
  if (rank > max_rank)
    reject("what is selected would have rank ", rank, ", but a tensor can have at most ", max_rank,
           " dimensions");
}

void require_integers(const ConstTensor& index, const OperandName& name) {
  if (!is_integer(index.dtype())) {
    reject_type(name, " must hold integers, but is ", name_of(index.dtype()));
  }
}

Selection select_elements(const Call& call, const Shape& table, int dim, const Index& index) {
  dim = checked_dim(dim, table);
  IndexedAxis axis = indexed_axis(table, dim, checked_index(call, index));
  const ConstTensor& values = axis.index.values();
  axis.index_strides = values.strides();
  if (std::max(values.rank(), 1) != std::max(table.rank(), 1)) {
    reject("index has shape ", values.shape(), ", but must have the rank of input, ", table);
  }
  Selection selection{table,
                      values.shape(),
                      filled_shape(values.rank(), Selection::no_dim),
                      {axis},
                      Bounds::strict};
  for (int d = 0; d < values.rank(); ++d) {
    if (d == dim) continue;
    if (values.shape()[d] > table[d] && values.size() > 0) {
      reject("index has shape ", values.shape(), ", which exceeds that of input, ", table,
             ", in dimension ", d);
    }
    selection.table_dims[d] = d;
  }
  return selection;
}

Shape shape_of_slices(const Shape& table, int dim, const Shape& index) {
  return spliced(table, checked_dim(dim, table), 1, index);
}

Selection select_slices(const Call& call, const Shape& table, int dim, const Index& index,
                        const OperandName& name) {
  dim = checked_dim(dim, table);
  IndexedAxis axis = indexed_axis(table, dim, checked_index(call, index, name), name);
  const ConstTensor& values = axis.index.values();
  axis.index_strides = spliced(filled_shape(table.rank(), 0), dim, 1, values.strides());
  return {table,
          spliced(table, dim, 1, values.shape()),
          spliced(all_dims(table), dim, 1, filled_shape(values.rank(), Selection::no_dim)),
          {axis},
          Bounds::strict};
}

Selection select_flat(const Call& call, const Shape& table, const Index& index) {
  return flat_selection(table, checked_index(call, index));
}

Shape shape_of_tuples(const Shape& table, const Shape& index, int batch_dims) {
  const int last = index.rank() - 1;
  if (last < 0) reject("index is a scalar, but its last dimension must hold coordinates");
  if (batch_dims < 0 || batch_dims > last || (batch_dims > 0 && batch_dims >= table.rank())) {
    reject("batch_dims is ", batch_dims, ", but must be from 0 to below the ranks of input, ",
           table, ", and of index, ", index);
  }
  if (part_of(table, 0, batch_dims) != part_of(index, 0, batch_dims)) {
    reject("index has shape ", index, ", which must match that of input, ", table,
           ", in the first ", batch_dims, " dimensions");
  }
  if (index[last] > table.rank() - batch_dims) {
    reject("index has shape ", index, ", but for an input of shape ", table,
           " its last dimension can hold at most ", table.rank() - batch_dims, " coordinates");
  }
  return spliced(table, 0, batch_dims + static_cast<int>(index[last]), part_of(index, 0, last));
}

Selection select_tuples(const Call& call, const Shape& table, const Index& index, int batch_dims) {
  const ConstTensor tuples = checked_index(call, index).values();
  const Shape shape = shape_of_tuples(table, tuples.shape(), batch_dims);
  const int last = tuples.rank() - 1;
  const auto depth = static_cast<int>(tuples.shape()[last]);
  const Shape strides = part_of(tuples.strides(), 0, last);
  Selection selection{table,
                      shape,
                      spliced(all_dims(table), batch_dims, depth,
                              filled_shape(last - batch_dims, Selection::no_dim)),
                      {}};
  for (int k = 0; k < depth; ++k) {
    const int64_t offset = tuples.size() > 0 ? k * tuples.strides()[last] : 0;
    const ConstTensor column = restrided(tuples, part_of(shape, 0, last), strides, offset);
    IndexedAxis& axis =
        selection.axes.emplace_back(indexed_axis(table, batch_dims + k, {column, index.base()}));
    axis.index_strides = spliced(filled_shape(shape.rank(), 0), 0, last, strides);
    axis.component = k;
  }
  return selection;
}

Selection select_masked(const Call& call, const Shape& table, const ConstTensor& mask,
                        bool table_broadcasts) {
  require_dtype(mask, "mask", DType::boolean);
  const auto shape = broadcast_shapes(table, mask.shape());
  if (!shape || (!table_broadcasts && *shape != table)) {
    reject("mask has shape ", mask.shape(), ", which does not broadcast ",
           table_broadcasts ? "with" : "to", " that of input, ", table);
  }
  const ConstTensor places =
      nonzero_offsets(call.runtime(), broadcast_to(call.source(mask, {"mask"}), *shape),
                      broadcast_strides(table, row_major_strides(table), *shape).value());
  return flat_selection(table, places);
}

Selection select_words(Selection selection, const OpaqueWords& words) {
  selection.table_dims = words.extended(selection.table_dims, selection.table_shape.rank());
  selection.table_shape = words.extended(selection.table_shape, words.per_element());
  selection.shape = words.extended(selection.shape, words.per_element());
  for (IndexedAxis& axis : selection.axes)
    axis.index_strides = words.extended(axis.index_strides, 0);
  return selection;
}

}  // namespace strew::detail
