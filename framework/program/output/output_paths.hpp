#pragma once

#include <filesystem>
#include <vector>

namespace strew::detail {

/// Where a run writes. An empty path is a file that is not wanted.
struct OutputPaths {
  std::filesystem::path output;
  std::filesystem::path report{};
  std::filesystem::path junit{};
  std::filesystem::path partial{};
  std::filesystem::path resume{};  ///< a folder
};

/// Whether one of the others is the same file, or would be.
bool is_among(const std::filesystem::path& path, const std::vector<std::filesystem::path>& others);

/// OUTPUT.resume, beside the target of a symbolic link.
std::filesystem::path resume_folder_of(const std::filesystem::path& output);

/// The path onto which a new file can be renamed: `path`, or its target if it is a symbolic link.
/// Throws DeckError if it is not writable, or is an input.
std::filesystem::path checked_replace_target(const std::filesystem::path& path,
                                             const std::vector<std::filesystem::path>& inputs);

/// Adds `partial` and `resume`. Throws DeckError if one of the files could not be written, or would
/// replace an input.
OutputPaths checked_output_paths(OutputPaths paths,
                                 const std::vector<std::filesystem::path>& inputs);

/// Throws DeckError if writing one of the files needs --overwrite.
void check_replaceable(const OutputPaths& paths);

}  // namespace strew::detail
