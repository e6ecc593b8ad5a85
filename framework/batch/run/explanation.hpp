#pragma once

#include <iosfwd>

#include "framework/batch/deck/deck.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// Runs each step once and prints its strategy, reason and launches.
ExitCode explain_deck(Context& context, const Deck& deck, std::ostream& log);

}  // namespace strew::detail
