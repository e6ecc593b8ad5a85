#pragma once

// Describes which elements of a table an operator's index operands pick. It is the same for a
// gather and its scatter, and does not depend on the table's strides. The fused operators have
// `FusedIndices` instead.

#include <bitset>
#include <memory>
#include <vector>

#include "ops/selection/call.hpp"

namespace strew::detail {

class OpaqueWords;
struct PlannedGroups;

/// A set of a table's dimensions.
class DimSet {
 public:
  DimSet() = default;
  DimSet(int first, int count) {
    for (int dim = first; dim < first + count; ++dim) bits_.set(static_cast<std::size_t>(dim));
  }

  [[nodiscard]] bool has(int dim) const { return bits_.test(static_cast<std::size_t>(dim)); }
  void add(const DimSet& other) { bits_ |= other.bits_; }

 private:
  std::bitset<max_rank> bits_;
};

/// An index operand. Its values are row-major positions in the table dimensions `dims`.
struct IndexedAxis {
  static constexpr int flattened = INT32_MIN;

  Index index;
  OperandName name;
  int named_dim;  ///< the dimension that error messages name, or `flattened`
  DimSet dims;
  int64_t extent;
  Shape index_strides{};  ///< over the selection's shape
  int component = -1;     ///< for `gather_nd`: which coordinate of each tuple this is
  int64_t first_row = 0;  ///< for messages: where this rank's part starts in the whole index
  bool has_bounds_option = true;  ///< for messages: whether the caller could choose other bounds
};

/// `shape` is that of the dense operand: a gather's result, or a scatter's source. For each of its
/// dimensions, `table_dims` has the dimension of the table that it steps along, or `no_dim` if it
/// steps only through the indices.
struct Selection {
  static constexpr int64_t no_dim = -1;

  Shape table_shape;
  Shape shape;
  Shape table_dims;
  std::vector<IndexedAxis> axes;
  Bounds default_bounds = Bounds::error;
  /// Set by a plan, whose indices are checked already.
  std::shared_ptr<const PlannedGroups> plan{};

  /// Whether the indices change along a dimension of `shape`.
  [[nodiscard]] bool varies_along(int dim) const;
};

/// The selection of `gather` and `scatter`.
Selection select_elements(const Call& call, const Shape& table, int dim, const Index& index);

/// The selection of `index_select` and `index_reduce`.
Selection select_slices(const Call& call, const Shape& table, int dim, const Index& index,
                        const OperandName& name = {});
Shape shape_of_slices(const Shape& table, int dim, const Shape& index);

/// The selection of `index` and `index_put`.
Selection select_advanced(const Call& call, const Shape& table, const Indices& indices);

/// The selection of `take` and `put`.
Selection select_flat(const Call& call, const Shape& table, const Index& index);

/// The selection of `gather_nd` and `scatter_nd`.
Selection select_tuples(const Call& call, const Shape& table, const Index& index, int batch_dims);
Shape shape_of_tuples(const Shape& table, const Shape& index, int batch_dims);

/// The selection of `masked_select` and `masked_scatter`. Only the first lets the table broadcast.
Selection select_masked(const Call& call, const Shape& table, const ConstTensor& mask,
                        bool table_broadcasts);

/// The same selection for a table of structs that is viewed as words.
Selection select_words(Selection selection, const OpaqueWords& words);

/// Checks `dim` and makes it non-negative. A rank-0 table counts as a vector of one element.
int checked_dim(int dim, const Shape& table);
inline int64_t extent_along(const Shape& table, int dim) {
  return table.rank() > 0 ? table[dim] : 1;
}

void check_selected_rank(int rank);
void require_integers(const ConstTensor& index, const OperandName& name);

}  // namespace strew::detail
