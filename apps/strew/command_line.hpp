#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "apps/strew/spatter/command.hpp"
#include "framework/io/compare.hpp"

namespace strew::detail {

/// What the command line asks for. An empty text was not given.
struct Request {
  std::string command;
  std::vector<std::string> kokkos;  ///< the program's name, and the flags for Kokkos

  std::string deck;
  std::vector<std::string> overrides;
  std::optional<std::string> shard;
  std::string output;
  std::string report;
  std::string junit;
  std::optional<std::string> golden;
  std::optional<Tolerance> tolerance;
  std::optional<std::string> time_limit;
  bool resumes = false;
  std::string emulate;  ///< from STREW_EMULATE too, for any command
  std::string device;   ///< that `explain` is asked about
  std::string tuning;

  std::string place;  ///< FILE or FILE:/PATH
  std::string other_place;
  SpatterRequest spatter;
};

/// An exit code if it has been answered already, with help or with an error.
std::variant<Request, ExitCode> parse_command_line(int argc, char** argv);

}  // namespace strew::detail
