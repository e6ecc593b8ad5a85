#pragma once

// What the command lines of all of strew's programs have in common.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "framework/batch/report/report.hpp"
#include "framework/core/text.hpp"
#include "strew/config.hpp"

namespace strew::detail {

inline void add_version_and_footer(CLI::App& app) {
  app.set_version_flag("--version", text(app.get_name(), ' ', version, " (", backend, ")"));
  app.footer("Kokkos' own --kokkos-NAME=VALUE flags and OMP_NUM_THREADS work too.");
}

/// An empty value, as from an unset shell variable, must not pass for a flag that is left out.
inline std::string refuse_empty(const std::string& value) {
  return value.empty() ? "it is empty" : "";
}

/// CLI11 would read a zero-padded integer, such as 010, as octal.
inline std::string without_leading_zeros(const std::string& number) {
  const std::size_t digits = std::min(number.find_first_not_of("0123456789"), number.size());
  return digits == 0 ? number : number.substr(std::min(number.find_first_not_of('0'), digits - 1));
}

/// Returns an exit code if the program should end at once, after help or a usage error. Kokkos gets
/// only the program's name and its own flags, or it would answer --help too.
inline std::optional<ExitCode> parse_flags(CLI::App& app, int argc, char** argv,
                                           std::vector<std::string>& for_kokkos) {
  std::vector<char*> own{argv[0]};
  for_kokkos = {argv[0]};
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]).starts_with("--kokkos-")) {
      for_kokkos.emplace_back(argv[i]);
    } else {
      own.push_back(argv[i]);
    }
  }
  try {
    app.parse(static_cast<int>(own.size()), own.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::ok : ExitCode::bad_deck;
  }
  return std::nullopt;
}

}  // namespace strew::detail
