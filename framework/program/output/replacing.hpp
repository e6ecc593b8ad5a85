#pragma once

// Which files a run may replace or remove without --overwrite.

#include <filesystem>
#include <string>

namespace strew::detail {

enum class FileKind : std::uint8_t { output, snapshot, report, junit, xdmf, history };

/// The comment by which strew knows its own XDMF files.
inline constexpr const char* xdmf_mark = "written by strew";

/// Whether strew wrote the file, as one of that kind.
bool is_of_kind(const std::filesystem::path& path, FileKind kind);

/// Throws the DeckError for a file that would be lost.
[[noreturn]] void refuse_to_lose(const std::filesystem::path& path, const std::string& why);

/// Throws DeckError if there is a file that is write-protected, or holds something else than this
/// kind. An empty path, a device and the standard streams pass.
void check_replaceable(const std::filesystem::path& path, FileKind kind);

}  // namespace strew::detail
