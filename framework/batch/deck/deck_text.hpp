#pragma once

// Parsing a deck's text into TOML tables, and printing a step back as text.

#include "framework/batch/deck/toml_reading.hpp"

namespace strew::detail {

inline constexpr std::size_t max_deck_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_steps = 100'000;
inline constexpr int max_nesting = 32;

/// `origin` names the text in error messages. Throws DeckError, also if it nests too deeply.
toml::table parse_toml(std::string_view content, const std::string& origin);
toml::table read_toml(const std::filesystem::path& path);

/// The step's table with absolute paths, and with the default of each option that it leaves out.
std::string resolved_step(toml::table table, const Step& step, const std::filesystem::path& folder);

/// The path of a data file that a deck in `folder` names.
std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file);

}  // namespace strew::detail
