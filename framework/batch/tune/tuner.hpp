#pragma once

#include <iosfwd>

#include "framework/batch/deck/deck.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// Tunes the steps of a deck, and adds the records to those that the file has. Throws DeckError
/// at once if the file holds anything else.
ExitCode tune_deck(Context& context, const Deck& deck, const std::filesystem::path& file,
                   std::ostream& log);

}  // namespace strew::detail
