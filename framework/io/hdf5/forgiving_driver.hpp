#pragma once

// HDF5 cannot close a file after a failed write, and then crashes on it when the process exits. So
// strew writes through a driver that keeps such failures from HDF5, and looks for them itself.

#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

/// The properties with which to open a file so, and without locks. The errno of its first
/// failed write goes to `error`, which must outlive the file.
Handle forgiving_access(int& error);

}  // namespace strew::detail
