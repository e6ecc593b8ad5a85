#pragma once

// What an operator's index operands pick from a table, whichever way the data then moves and
// however the table is laid out.

#include <bitset>
#include <memory>
#include <vector>

#include "ops/selection/call.hpp"

namespace strew::detail {

class OpaqueWords;
struct PlannedGroups;

/// Some dimensions of a table.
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

/// An index operand. Its keys count through `dims` in row-major order.
struct IndexedAxis {
  static constexpr int flattened = INT32_MIN;

  Index index;
  OperandName name;
  int named_dim;  ///< for messages; or `flattened`
  DimSet dims;
  int64_t extent;
  Shape index_strides{};  ///< over the selection's shape
  int component = -1;     ///< its place in the last dimension of an index of coordinates
  int64_t first_row = 0;  ///< for messages: where this rank's part starts in the whole index
};

/// Along each dimension of `shape`, a selection either steps through a dimension of the table, or
/// only through its indices.
struct Selection {
  static constexpr int64_t no_dim = -1;

  Shape table_shape;
  Shape shape;
  Shape table_dims;
  std::vector<IndexedAxis> axes;
  std::shared_ptr<const PlannedGroups> kept{};  ///< a plan's; the indices are then checked already

  /// Whether the indices change along a dimension of `shape`.
  [[nodiscard]] bool varies_along(int dim) const;
};

/// As `gather` and `scatter` pick.
Selection select_elements(const Call& call, const Shape& table, int dim, const Index& index);

/// As `index_select` and `index_reduce` pick.
Selection select_slices(const Call& call, const Shape& table, int dim, const Index& index,
                        const OperandName& name = {});
Shape shape_of_slices(const Shape& table, int dim, const Shape& index);

/// As `index` and `index_put` pick.
Selection select_advanced(const Call& call, const Shape& table, const Indices& indices);

/// As `take` and `put` pick.
Selection select_flat(const Call& call, const Shape& table, const Index& index);

/// As `gather_nd` and `scatter_nd` pick.
Selection select_tuples(const Call& call, const Shape& table, const Index& index, int batch_dims);
Shape shape_of_tuples(const Shape& table, const Shape& index, int batch_dims);

/// As `masked_select` and `masked_scatter` pick. Only the first lets the table broadcast.
Selection select_masked(const Call& call, const Shape& table, const ConstTensor& mask,
                        bool table_broadcasts);

/// The same selection, from the table as words.
Selection select_words(Selection selection, const OpaqueWords& words);

/// Counts from the front. A rank-0 table counts as a vector of one element.
int checked_dim(int dim, const Shape& table);
inline int64_t extent_along(const Shape& table, int dim) {
  return table.rank() > 0 ? table[dim] : 1;
}

void check_selected_rank(int rank);
void require_integers(const ConstTensor& index, const OperandName& name);

}  // namespace strew::detail
