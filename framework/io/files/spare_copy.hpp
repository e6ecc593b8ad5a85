#pragma once

// Changing a file atomically.
//
// HDF5 updates a file in place with several writes, and a kill between them corrupts it. So a copy
// is changed, and renamed over the file. Copying for each of many changes would take quadratic
// time, so the replaced file gets the same change and is kept as the spare copy for the next one.

#include <filesystem>
#include <functional>

namespace strew::detail {

/// `change` is given the path of a copy, and may be called twice. Throws ResourceError, also if the
/// file is write-protected or in use.
void change_through_copy(const std::filesystem::path& named,
                         const std::function<void(const std::filesystem::path&)>& change);

}  // namespace strew::detail
