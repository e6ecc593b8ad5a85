#pragma once

// Reading a deck or a parameter file, with limits on nesting that prevent a stack overflow.

#include <filesystem>

#include "framework/program/settings/toml_reading.hpp"

namespace strew::detail {

inline constexpr std::size_t max_deck_bytes = std::size_t{32} << 20;
inline constexpr int max_key_parts = 32;
inline constexpr int max_nesting = 2000;

/// `origin` names the text in error messages. Throws DeckError, also if it nests too deeply, and
/// std::bad_alloc.
toml::table parse_toml(std::string_view content, const std::string& origin);

/// Throws DeckError, or std::bad_alloc.
toml::table read_toml(const std::filesystem::path& path);

/// The path of a data file that a deck in `folder` names. A stored deck has it as `escaped_path`
/// gives it.
std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file);

}  // namespace strew::detail
