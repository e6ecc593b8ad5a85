#pragma once

#include "framework/batch/deck/deck.hpp"
#include "framework/program/settings/toml_reading.hpp"

namespace strew::detail {

/// Applies `STEP.KEY=VALUE` or `output=VALUE` to a deck. KEY may have several parts, and a VALUE
/// that is no TOML is a string. Throws DeckError.
void apply_override(const std::string& setting, toml::table& deck);

void add_default_tolerance(const Tolerance& tolerance, toml::table& deck);

}  // namespace strew::detail
