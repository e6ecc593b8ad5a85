#pragma once

// Parsing TOML without running out of stack or memory.

#include "framework/batch/deck/toml_reading.hpp"

namespace strew::detail {

inline constexpr int max_nesting = 2000;

/// `origin` names the text in error messages. Throws DeckError, also if it nests too deeply, and
/// std::bad_alloc.
toml::table parse_toml(std::string_view content, const std::string& origin);

}  // namespace strew::detail
