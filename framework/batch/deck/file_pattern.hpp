#pragma once

#include <filesystem>
#include <vector>

namespace strew::detail {

/// The files that match a path with the shell's `*`, `?` and `[...]`. Numbers in their names sort
/// as numbers. A part of the path that exists as it is written is no pattern.
std::vector<std::filesystem::path> matching_files(const std::filesystem::path& pattern);

}  // namespace strew::detail
