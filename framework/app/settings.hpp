#pragma once

// The flags that every application has.

#include <variant>

#include "framework/app/parameters.hpp"
#include "framework/io/tensors/compare.hpp"
#include "framework/program/output/output_paths.hpp"
#include "framework/program/process/stopping.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

struct RunSettings {
  std::vector<std::string> kokkos{};  ///< the program's name, and the flags for Kokkos
  std::string flags{};                ///< those that were given, for the output
  std::string parameter_file{};
  std::string output{};
  std::string report{};
  std::string junit{};
  std::string golden{};
  std::optional<Tolerance> tolerance{};
  bool resumes = false;
  bool overwrites = false;
  TimeLimit limit{};
  double checkpoint_seconds = 0;
};

/// Also sets the program's parameters. Returns an exit code if the program should end at once,
/// after help or a usage error, or throws DeckError.
std::variant<RunSettings, ExitCode> parse_settings(Declarations& program, int argc, char** argv);

}  // namespace strew::detail
