#pragma once

// HDF5 cannot close a file after a failed write, and then crashes on it when the process exits. So
// strew writes through a file driver that hides I/O errors from HDF5, and checks for them itself.

#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

/// A file access property list for this driver, which takes no locks. The errno of the first failed
/// I/O call goes to `error`, which must outlive the file.
Handle forgiving_access(int& error);

}  // namespace strew::detail
