#pragma once

#include "framework/io/hdf5.hpp"

namespace strew::detail {

/// The files behind a virtual dataset. Throws DatasetError if a source is gone, too short or
/// unreadable: HDF5 would read fill values there, and report nothing.
std::vector<std::filesystem::path> checked_virtual_sources(const DatasetSource& name,
                                                           hid_t dataset);

}  // namespace strew::detail
