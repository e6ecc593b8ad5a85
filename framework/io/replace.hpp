#pragma once

// Replacing a file atomically.

#include <filesystem>
#include <string_view>

namespace strew::detail {

/// PATH.XXXXXXXX.tmp, with random hexadecimal digits.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// Throws the ResourceError.
[[noreturn]] void refuse_to_write(const std::filesystem::path& path, std::error_code error);

/// Writes out what this node has cached of the file.
std::error_code flush_to_disk(const std::filesystem::path& path);

/// Flushes `temporary` to disk and renames it. It takes over the permissions of an earlier file.
/// Throws ResourceError.
void move_into_place(const std::filesystem::path& temporary, const std::filesystem::path& path);

/// Throws ResourceError.
void replace_with_text(const std::filesystem::path& path, std::string_view content);

}  // namespace strew::detail
