#pragma once

// What a dataset is, where its writer says so in attributes: PyTables, pandas, MATLAB, netCDF and
// xarray.

#include "framework/io/array/stored_array.hpp"

namespace strew::detail {

struct Meaning {
  DType dtype;  ///< as wide as the stored type, unless the array is empty
  Shape shape;
  std::vector<std::byte> padding{};  ///< the fill value beyond the stored extents, if needed
};

/// Throws DatasetError if the stored numbers stand for something that is no array of numbers.
Meaning meaning_of(const StoredArray& array);

}  // namespace strew::detail
