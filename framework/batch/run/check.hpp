#pragma once

#include <iosfwd>

#include "framework/batch/deck/deck.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// Checks each step's files, shapes and types, and estimates the peak of memory. It reads no bulk
/// data, and does not start Kokkos.
ExitCode check_deck(const Deck& deck, std::optional<int64_t> memory, std::ostream& log,
                    std::ostream& errors);

}  // namespace strew::detail
