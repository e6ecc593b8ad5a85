#include "framework/app/settings.hpp"

#include "framework/program/settings/flags.hpp"

namespace strew::detail {

std::variant<RunSettings, ExitCode> parse_settings(Declarations& program, int argc, char** argv) {
  RunSettings settings;
  std::string time_limit;
  std::string interval = "10m";
  CLI::App flags(program.purpose, program.name);
  add_version_and_footer(flags);
  add_text_flag(&flags, "FILE,--parameters", "", settings.parameter_file,
                "A TOML file of parameters, which flags override");
  flags.option_defaults()->group("Running");
  add_text_flag(&flags, "--output", "FILE", settings.output, "Write the results to this HDF5 file");
  CLI::Option* const resume = flags.add_flag("--resume", settings.resumes,
                                             "Go on from the last checkpoint, if there is one");
  declare_overwrite(&flags, settings.overwrites);
  CLI::Option* const limit =
      add_text_flag(&flags, "--time-limit", "TIME", time_limit,
                    "Checkpoint and stop within this time: 90, 15m, 1:30:00");
  CLI::Option* const every =
      add_text_flag(&flags, "--checkpoint-every", "TIME", interval, "0 means after every step")
          ->default_str(interval);
  add_text_flag(&flags, "--report", "FILE", settings.report, "Write the times and checks as JSON");
  add_text_flag(&flags, "--junit", "FILE", settings.junit, "Write the checks as JUnit XML");
  add_text_flag(&flags, "--expect", "FILE", settings.golden,
                "Compare every result with this earlier output");
  declare_tolerance(&flags, settings.tolerance);
  flags.option_defaults()->group("Parameters");
  program.parameters.declare_flags(flags);

  if (const auto answered = parse_flags(flags, argc, argv, settings.kokkos)) return *answered;
  settings.flags = flags.config_to_str();
  program.parameters.complete(flags, settings.parameter_file);
  for (const CLI::Option* const option : {resume, limit, every}) {
    if (option->count() > 0 && settings.output.empty())
      throw DeckError(option->get_name() + " needs --output, beside which checkpoints are kept");
  }
  if (!time_limit.empty()) settings.limit.seconds = parse_duration("--time-limit", time_limit);
  settings.checkpoint_seconds = parse_duration("--checkpoint-every", interval);
  return settings;
}

}  // namespace strew::detail
