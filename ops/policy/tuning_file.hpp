#pragma once

// Tuning records as text; docs/performance.md has the format. It is not JSON or TOML, because the
// library reads it and must depend on nothing but Kokkos.

#include <filesystem>
#include <iosfwd>

#include "ops/core/runtime.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {

inline constexpr int tuning_format_version = 1;

/// The records of each device, by its `device_key`.
using TuningFile = std::map<std::string, Records>;

/// Identifies a device in a tuning file by its backend, processor and number of threads.
std::string device_key(const Runtime& runtime);

/// Both throw ArgumentError, which says what is wrong and where.
TuningFile read_tuning_file(const std::filesystem::path& path);
TuningFile parse_tuning_file(std::istream& in, const std::string& origin);

std::string text_of(const TuningFile& file);
std::string record_line(const std::string& problem, const Settings& settings);

/// Gives the runtime these records in place of any it had.
Tuning& set_tuning(Runtime& runtime, Records records);

}  // namespace strew::detail
