#pragma once

// How openPMD stores an array whose elements are all equal, without a dataset.

#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

/// Whether it is a group that stands for an array, by the attributes `value` and `shape`.
bool is_constant_component(hid_t object);

struct ConstantComponent {
  ElementType type;
  Shape shape;
  std::vector<std::byte> element;
};

/// Throws DatasetError if those attributes are not one number and a shape.
ConstantComponent constant_component(const DatasetSource& source, hid_t group);

}  // namespace strew::detail
