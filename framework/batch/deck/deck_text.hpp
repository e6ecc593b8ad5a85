#pragma once

// Reading a deck's file into TOML tables, and printing a step back as text.

#include "framework/batch/deck/toml_parsing.hpp"

namespace strew::detail {

inline constexpr std::size_t max_deck_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_steps = 100'000;

/// Throws DeckError, or std::bad_alloc.
toml::table read_toml(const std::filesystem::path& path);

/// The step's table with absolute paths, and with the default of each option that it leaves out.
std::string resolved_step(toml::table table, const Step& step, const std::filesystem::path& folder);

/// The path of a data file that a deck in `folder` names.
std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file);

}  // namespace strew::detail
