#pragma once

// How netCDF-4 stores dimensions: each is a dataset, which its variables refer to.

#include "framework/io/array/stored_array.hpp"

namespace strew::detail {

/// Whether the dataset only stands for a dimension that has no variable of its name.
bool is_bare_dimension(hid_t dataset);

/// The extents that netCDF shows. An unlimited dimension is as long as its longest variable, but
/// each variable is stored only as far as it was written.
Shape netcdf_extents(const StoredArray& array);

/// What marks a value as missing if there is no _FillValue. Nothing unless it is a netCDF variable
/// of more than a byte.
std::optional<Scalar> netcdf_default_marker(const StoredArray& array);

/// The element that netCDF gives where nothing was written.
std::vector<std::byte> netcdf_fill_value(const StoredArray& array);

}  // namespace strew::detail
