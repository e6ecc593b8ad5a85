#pragma once

// After some failures, HDF5 crashes or hangs when it shuts down: on a damaged file that it has half
// opened, and on one that several ranks could not write.

namespace strew::detail {

void note_hdf5_is_unsound();
bool is_hdf5_unsound();

/// Flushes every open file, as HDF5's exit handler would. Do not call it under MPI, where a flush
/// may be collective.
void flush_open_hdf5_files();

}  // namespace strew::detail
