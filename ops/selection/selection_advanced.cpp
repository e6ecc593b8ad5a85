// NumPy's advanced indexing.

#include "ops/core/layout.hpp"
#include "ops/kernels/compact/compact.hpp"
#include "ops/selection/selection.hpp"

namespace strew::detail {
namespace {

int dims_taken(const std::optional<Index>& entry) {
  return entry && entry->values().dtype() == DType::boolean ? entry->values().rank() : 1;
}

/// A mask becomes one index into all its dimensions: the flat positions of its true elements.
IndexedAxis mask_axis(const Call& call, const Shape& table, int dim, const Index& entry,
                      const OperandName& name) {
  const ConstTensor& mask = entry.values();
  if (entry.base() != 0) reject(name, " is a mask, which has no base");
  for (int d = 0; d < mask.rank(); ++d) {
    if (mask.shape()[d] != table[dim + d]) {
      reject(name, " is a mask of shape ", mask.shape(), ", which does not match input, ", table,
             ", from dimension ", dim, " on");
    }
  }
  return {nonzero_offsets(call.runtime(), mask, row_major_strides(mask.shape())),
          name,
          dim,
          {dim, mask.rank()},
          mask.size()};
}

Shape common_shape(const std::vector<IndexedAxis>& axes) {
  Shape common;
  for (const IndexedAxis& axis : axes) {
    const auto shape = broadcast_shapes(common, axis.index.values().shape());
    if (!shape) {
      reject(axis.name, " selects a shape of ", axis.index.values().shape(),
             ", which does not broadcast with that of the entries before it, ", common);
    }
    common = *shape;
  }
  return common;
}

}  // namespace

Selection select_advanced(const Call& call, const Shape& table, const Indices& indices) {
  int taken = 0;
  for (const auto& entry : indices) taken += dims_taken(entry);
  if (taken > table.rank()) {
    reject("indices address ", taken, " dimensions, but input has shape ", table);
  }

  Selection selection{table, {}, {}, {}};
  Shape kept;           // the table's dimensions that no index addresses
  int kept_before = 0;  // how many of them come before the indexed ones in the result
  int dim = 0;
  OperandName name{"indices", 0};
  for (const auto& entry : indices) {
    if (entry) {
      // Indices that are all adjacent keep their place; otherwise they come first.
      if (selection.axes.empty()) kept_before = kept.rank();
      if (kept_before != kept.rank()) kept_before = 0;
      const Index index = call.source(*entry, name);
      if (index.values().dtype() == DType::boolean) {
        selection.axes.push_back(mask_axis(call, table, dim, index, name));
      } else {
        require_integers(index.values(), name);
        selection.axes.push_back({index, name, dim, {dim, 1}, table[dim]});
      }
    } else {
      kept.push_back(dim);
    }
    dim += dims_taken(entry);
    ++name.entry;
  }
  for (; dim < table.rank(); ++dim) kept.push_back(dim);
  if (std::ssize(selection.axes) > max_rank) reject("there can be at most ", max_rank, " indices");

  const Shape common = common_shape(selection.axes);
  check_selected_rank(kept.rank() + common.rank());
  const auto add_dim = [&](int64_t extent, int64_t table_dim) {
    selection.shape.push_back(extent);
    selection.table_dims.push_back(table_dim);
  };
  const auto keep = [&](int first, int last) {
    for (int k = first; k < last; ++k) add_dim(table[static_cast<int>(kept[k])], kept[k]);
  };
  keep(0, kept_before);
  for (const int64_t extent : common) add_dim(extent, Selection::no_dim);
  keep(kept_before, kept.rank());

  for (IndexedAxis& axis : selection.axes) {
    const Shape strides = broadcast_strides(axis.index.values(), common).value();
    axis.index_strides = filled_shape(selection.shape.rank(), 0);
    for (int d = 0; d < common.rank(); ++d) axis.index_strides[kept_before + d] = strides[d];
  }
  return selection;
}

}  // namespace strew::detail
