#pragma once

// What the command lines of all of strew's programs have in common.

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/tensors/compare.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

void add_version_and_footer(CLI::App& app);

/// An empty value, as from an unset shell variable, must not pass for a flag that is left out.
std::string refuse_empty(const std::string& value);

/// CLI11 would read a zero-padded integer, such as 010, as octal.
std::string without_leading_zeros(const std::string& number);

template <class Value>
CLI::Option* add_text_flag(CLI::App* command, const char* flag, const char* kind, Value& value,
                           const char* help) {
  return command->add_option(flag, value, help)->type_name(kind)->check(refuse_empty);
}

void add_text_flag(CLI::App* command, const char* flag, const char* kind,
                   std::optional<std::string>& value, const char* help);

void declare_overwrite(CLI::App* command, bool& overwrites);

/// The flags --abs, --rel and --ulp.
void declare_tolerance(CLI::App* command, std::optional<Tolerance>& tolerance);

/// Returns an exit code if the program should end at once, after help or a usage error. Kokkos gets
/// only the program's name and its own flags, or it would answer --help too.
std::optional<ExitCode> parse_flags(CLI::App& app, int argc, char** argv,
                                    std::vector<std::string>& for_kokkos);

}  // namespace strew::detail
