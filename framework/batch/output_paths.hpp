#pragma once

#include <filesystem>

#include "framework/batch/deck.hpp"

namespace strew::detail {

/// Where a run writes. An empty path is a file that is not wanted.
struct OutputPaths {
  std::filesystem::path output;
  std::filesystem::path partial;
  std::filesystem::path report;
};

/// Throws DeckError if one of the files could not be written, or would replace an input.
/// `output`, if not empty, takes the place of the deck's.
OutputPaths checked_output_paths(const Deck& deck, const std::filesystem::path& output,
                                 const std::filesystem::path& report,
                                 const std::filesystem::path& tuning);

/// The same for the file that tuning writes: `output`, or else one named after the deck.
std::filesystem::path checked_records_path(const Deck& deck, const std::filesystem::path& output);

}  // namespace strew::detail
