#pragma once

#include <filesystem>
#include <vector>

namespace strew::detail {

/// The files that match a path with the shell's `*`, `?` and `[...]`, in natural order (2 before
/// 10). A path component that exists literally is not expanded.
std::vector<std::filesystem::path> matching_files(const std::filesystem::path& pattern);

}  // namespace strew::detail
