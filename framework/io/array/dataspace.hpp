#pragma once

// HDF5's dataspaces, and the selections in them.

#include "framework/io/array/transfer.hpp"
#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

/// A null dataspace counts as an empty vector.
Extents extents_of_space(hid_t space);

/// Throws DatasetError if strew cannot have such a shape.
Shape shape_of(const DatasetSource& source, const Extents& extents);

Handle space_of(const Shape& extents);

/// A dataspace with a dense box (step 1) selected.
Handle space_with(const Shape& extents, const Box& box);

/// The smallest box around a selection that is not empty.
Box bounds_of(const DatasetSource& source, hid_t selection);

/// The intersection of a selection and a dense box.
Handle part_within(const Box& box, hid_t selection);

/// The same elements, selected in a dataspace of the box's shape.
Handle relative_to(const Box& box, hid_t selection);

/// One dimension of a regular hyperslab: blocks of coordinates, `stride` apart. The last block may
/// be partial.
struct AxisSelection {
  static constexpr int64_t unlimited = -1;

  int64_t start;
  int64_t stride;
  int64_t block;
  int64_t size;  ///< how many coordinates it has

  [[nodiscard]] int64_t coordinate(int64_t ordinal) const {
    return start + ordinal / block * stride + ordinal % block;
  }
  [[nodiscard]] int64_t end() const { return size > 0 ? coordinate(size - 1) + 1 : 0; }

  /// How many coordinates below `extent` it would have if it were unlimited.
  [[nodiscard]] int64_t size_within(int64_t extent) const;
};

using RegularSelection = std::vector<AxisSelection>;

RegularSelection everything_in(const Shape& extents);

/// Nothing unless the selection is one hyperslab.
std::optional<RegularSelection> as_hyperslab(hid_t selection);
Handle space_with(const Shape& extents, const RegularSelection& selection);

/// Pairs the coordinates of two selections of one size, in order.
std::vector<AxisRun> paired(AxisSelection from, AxisSelection to);

}  // namespace strew::detail
