#pragma once

#include <filesystem>

#include "framework/batch/deck/deck.hpp"

namespace strew::detail {

/// Where a run writes. An empty path is a file that is not wanted.
struct OutputPaths {
  std::filesystem::path output;
  std::filesystem::path report{};
  std::filesystem::path junit{};
  std::filesystem::path partial{};
  std::filesystem::path resume{};  ///< a folder
};

/// The deck itself, and every file behind its datasets.
std::vector<std::filesystem::path> files_read_by(const Deck& deck);

/// The file to rename a new one onto. Throws DeckError if it could not be written, or is an input.
std::filesystem::path replaceable(const std::filesystem::path& path,
                                  const std::vector<std::filesystem::path>& inputs);

/// Adds `partial` and `resume`. Throws DeckError if one of the files could not be written, or would
/// replace an input.
OutputPaths checked_output_paths(OutputPaths paths,
                                 const std::vector<std::filesystem::path>& inputs);

/// The same for the file that tuning writes: `output`, or else one named after the deck.
std::filesystem::path checked_records_path(const Deck& deck, const std::filesystem::path& output);

}  // namespace strew::detail
