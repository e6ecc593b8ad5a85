#pragma once

// Printing a step back as text.

#include "framework/batch/deck/deck.hpp"
#include "framework/program/settings/toml_parsing.hpp"

namespace strew::detail {

/// The step's table with absolute paths, and with the default of each option that it leaves out.
std::string resolved_step(toml::table table, const Step& step, const std::filesystem::path& folder);

}  // namespace strew::detail
