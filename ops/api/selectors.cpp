#include "ops/api/indexing.hpp"

namespace strew::detail {

Select by_elements(const int& dim, const Index& index) {
  return [&](const Call& call, const Shape& table) {
    return select_elements(call, table, dim, index);
  };
}

Select by_slices(const int& dim, const Index& index) {
  return
      [&](const Call& call, const Shape& table) { return select_slices(call, table, dim, index); };
}

Select by_subscript(const Indices& indices) {
  return
      [&](const Call& call, const Shape& table) { return select_advanced(call, table, indices); };
}

Select by_flat_index(const Index& index) {
  return [&](const Call& call, const Shape& table) { return select_flat(call, table, index); };
}

Select by_tuples(const Index& index, const int& batch_dims) {
  return [&](const Call& call, const Shape& table) {
    return select_tuples(call, table, index, batch_dims);
  };
}

Select by_mask(const ConstTensor& mask, bool table_broadcasts) {
  return [&mask, table_broadcasts](const Call& call, const Shape& table) {
    return select_masked(call, table, mask, table_broadcasts);
  };
}

}  // namespace strew::detail
