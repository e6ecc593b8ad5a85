// NumPy's advanced indexing.

#include "framework/core/layout.hpp"
#include "ops/kernels/compact.hpp"
#include "ops/selection.hpp"

namespace strew::detail {
namespace {

int dims_taken(const std::optional<Index>& entry) {
  return entry && entry->values().dtype() == DType::boolean ? entry->values().rank() : 1;
}

/// A mask is one index per dimension: the coordinates of its true elements.
void add_mask(const Call& call, const ConstTensor& table, int dim, const Index& entry,
              const OperandName& name, std::vector<IndexedAxis>& axes) {
  const ConstTensor& mask = entry.values();
  if (entry.base() != 0) reject(name, " is a mask, which has no base");
  for (int d = 0; d < mask.rank(); ++d) {
    if (mask.shape()[d] != table.shape()[dim + d]) {
      reject(name, " is a mask of shape ", mask.shape(), ", which does not match input, ",
             table.shape(), ", from dimension ", dim, " on");
    }
  }
  const ConstTensor places = true_coordinates(call.runtime(), at_least_vector(mask));
  const int64_t count = places.shape()[1];
  const auto row = [&](int d) { return restrided(places, {count}, {1}, d * count); };
  if (mask.rank() == 0) axes.push_back({row(0), name, dim, 1, 0});  // indexes a new dimension
  for (int d = 0; d < mask.rank(); ++d) {
    axes.push_back({row(d), name, dim + d, table.shape()[dim + d], table.strides()[dim + d]});
  }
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

Selection select_advanced(const Call& call, const ConstTensor& table, const Indices& indices) {
  int taken = 0;
  for (const auto& entry : indices) taken += dims_taken(entry);
  if (taken > table.rank()) {
    reject("indices address ", taken, " dimensions, but input has shape ", table.shape());
  }

  Selection selection;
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
        add_mask(call, table, dim, index, name, selection.axes);
      } else {
        require_integers(index.values(), name);
        selection.axes.push_back({index, name, dim, table.shape()[dim], table.strides()[dim]});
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
  const auto add_dim = [&](int64_t extent, int64_t table_stride) {
    selection.shape.push_back(extent);
    selection.table_strides.push_back(table_stride);
  };
  const auto keep = [&](int first, int last) {
    for (int k = first; k < last; ++k) {
      add_dim(table.shape()[static_cast<int>(kept[k])], table.strides()[static_cast<int>(kept[k])]);
    }
  };
  keep(0, kept_before);
  for (const int64_t extent : common) add_dim(extent, 0);
  keep(kept_before, kept.rank());

  for (IndexedAxis& axis : selection.axes) {
    const Shape strides = broadcast_strides(axis.index.values(), common).value();
    axis.index_strides = filled_shape(selection.shape.rank(), 0);
    for (int d = 0; d < common.rank(); ++d) axis.index_strides[kept_before + d] = strides[d];
  }
  return selection;
}

}  // namespace strew::detail
