#pragma once

// Changing a file so that a kill at any moment leaves it as it was, or as it should be.
//
// HDF5 updates a file in place with several writes, between which it is broken. So a copy is
// changed, and renamed over the file. To copy for each of many changes would take quadratic time.
// So the replaced file is kept as a spare copy, gets the same change, and takes the next one first.

#include <filesystem>
#include <functional>

namespace strew::detail {

/// `change` is given the path of a copy, and may be called twice. Throws ResourceError, also if the
/// file is write-protected or in use.
void change_through_copy(const std::filesystem::path& named,
                         const std::function<void(const std::filesystem::path&)>& change);

}  // namespace strew::detail
