#pragma once

// Replacing a file atomically.

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string_view>

namespace strew::detail {

/// PATH.XXXXXXXX.tmp, with random hexadecimal digits.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// The path that a name of `temporary_beside` was made from; empty for any other name.
std::filesystem::path path_behind_temporary(const std::filesystem::path& temporary);

/// Removes a temporary file of a killed run. Unless the caller holds the lock (`is_alone`), it may
/// belong to a live run, and is removed only when it is a day old.
void remove_leftover(const std::filesystem::path& temporary, bool is_alone);

/// The same for every temporary file of `path`.
void remove_temporaries_beside(const std::filesystem::path& path, bool is_alone);

/// Whether the file exists and has no write bit. A rename would replace it all the same.
bool is_write_protected(const std::filesystem::path& path);

/// Throws the ResourceError.
[[noreturn]] void refuse_to_write(const std::filesystem::path& path, std::error_code error);

/// A missing file is no error. Throws ResourceError.
void remove_file(const std::filesystem::path& path);

/// Calls fsync, which flushes only this node's cache of the file.
std::error_code flush_to_disk(const std::filesystem::path& path);

/// Flushes `temporary` to disk and renames it. It takes over the permissions of an earlier file.
/// Throws ResourceError.
void move_into_place(const std::filesystem::path& temporary, const std::filesystem::path& path);

/// Throws ResourceError.
void replace_with_text(const std::filesystem::path& path, std::string_view content);
void replace_with_text(const std::filesystem::path& path,
                       const std::function<void(std::ostream&)>& print);

}  // namespace strew::detail
