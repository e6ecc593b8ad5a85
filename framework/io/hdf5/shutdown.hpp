#pragma once

// After some failures, HDF5 crashes or hangs when it shuts down: on a damaged file that it has half
// opened, and on one that several ranks could not write.

namespace strew::detail {

void note_hdf5_is_unsound();
bool is_hdf5_unsound();

/// Writes out all that the program has open, as HDF5's exit handler would. Not under MPI, where
/// that may be collective.
void flush_open_hdf5_files();

}  // namespace strew::detail
