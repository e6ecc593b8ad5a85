#pragma once

#include <iosfwd>

#include "framework/batch/deck.hpp"
#include "framework/batch/report.hpp"
#include "framework/core/device.hpp"

namespace strew::detail {

std::string description_of(const DeviceProfile& device);

/// Runs each step once and prints its strategy, reason and launches.
ExitCode explain_deck(Context& context, const Deck& deck, std::ostream& log);

}  // namespace strew::detail
