#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/batch/spatter/command.hpp"
#include "framework/io/tensors/compare.hpp"

namespace strew::detail {

/// The parsed command line. A string is empty if its flag was not given.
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
  std::optional<int64_t> memory;
  bool resumes = false;
  bool overwrites = false;
  std::string emulate;  ///< --emulate, or STREW_EMULATE
  std::string device;   ///< the GPU that `explain` is asked about
  std::string tuning;

  std::string place;  ///< FILE or FILE:/PATH
  std::string field;
  std::string other_place;
  SpatterRequest spatter;
};

/// Returns an exit code if the program should end at once, after help or a usage error.
std::variant<Request, ExitCode> parse_command_line(int argc, char** argv);

}  // namespace strew::detail
