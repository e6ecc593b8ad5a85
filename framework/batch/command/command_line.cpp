#include "framework/batch/command/command_line.hpp"

#include <CLI/CLI.hpp>
#include <cmath>
#include <regex>

#include "framework/program/settings/flags.hpp"
#include "ops/core/text.hpp"
#include "ops/policy/profiles.hpp"

namespace strew::detail {
namespace {

void declare_spatter(CLI::App& command, SpatterRequest& request) {
  command.add_option("FILE", request.file, "A JSON array of patterns")->required()->type_name("");
  const CLI::Range positive(int64_t{1}, INT64_MAX);
  command
      .add_option("--max-elements", request.max_elements, "Cap a count so that a run moves no more")
      ->transform(without_leading_zeros)
      ->check(positive.description(""))
      ->capture_default_str();
  command
      .add_option(
          "--max-memory", request.max_bytes,
          "Cap a count so that the arrays fit, as in 512MB; by default in half of the memory")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->transform(without_leading_zeros)
      ->check(positive.description(""))
      ->type_name("SIZE");
  command.add_option("--seconds", request.seconds, "Stop repeating a pattern after this long")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str();
}

/// As in Slurm, the units are powers of 1024. A small number without a unit is refused, because the
/// user may mean MiB rather than bytes.
int64_t bytes_in(const std::string& size) {
  const std::regex form(R"((\d{1,18}(?:\.\d{0,9})?) ?(?:([kmgt])(?:i?b)?|(b))?)",
                        std::regex::icase);
  std::smatch parts;
  if (std::regex_match(size, parts, form)) {
    const auto power = parts[2].matched ? std::string("kmgt").find(lower_case(parts[2])) + 1 : 0;
    const double bytes = std::ldexp(std::stod(parts[1]), 10 * static_cast<int>(power));
    const bool has_unit = parts[2].matched || parts[3].matched;
    if (bytes >= (has_unit ? 1 : 0x1p16) && bytes < 0x1p62) return static_cast<int64_t>(bytes);
  }
  throw CLI::ValidationError("--memory", text("'", size, "' must be a size like 500M or 1.5G"));
}

void declare_deck_commands(CLI::App& app, Request& request) {
  CLI::App* const run = app.add_subcommand("run", "Run the steps of a deck");
  CLI::App* const check = app.add_subcommand(
      "check", "Check a deck's files, shapes and types, and estimate its memory");
  CLI::App* const explain =
      app.add_subcommand("explain", "Print each step's strategy, reason and launch geometry");
  CLI::App* const tune =
      app.add_subcommand("tune", "Find the fastest settings for the steps of a deck");
  for (CLI::App* const command : {run, check, explain, tune}) {
    add_text_flag(command, "DECK", "", request.deck, "A TOML file of steps")->required();
    add_text_flag(command, "--set", "STEP.KEY=VALUE", request.overrides,
                  "Override a key of the deck")
        ->allow_extra_args(false);
  }
  for (CLI::App* const command : {run, check}) {
    add_text_flag(command, "--output", "FILE", request.output,
                  "Write the results here, not where the deck says");
    declare_overwrite(command, request.overwrites);
    add_text_flag(command, "--shard", "K/N", request.shard,
                  "Take part K of N of the deck; K counts from 0");
    const auto set_memory = [&request](const std::string& size) {
      request.memory = bytes_in(size);
    };
    command
        ->add_option_function<std::string>(
            "--memory", set_memory,
            "Hold no more data than this, as in 500M; by default what is free")
        ->type_name("SIZE");
  }
  add_text_flag(run, "--report", "FILE", request.report,
                "Write each step's status and time as JSON");
  add_text_flag(run, "--junit", "FILE", request.junit, "Write each step's status as JUnit XML");
  add_text_flag(run, "--expect", "FILE", request.golden,
                "Compare every result with this earlier output");
  declare_tolerance(run, request.tolerance);
  add_text_flag(run, "--time-limit", "TIME", request.time_limit,
                "Start no step or iteration after this long: 90, 15m, 1:30:00");
  run->add_flag("--resume", request.resumes, "Skip the steps that an earlier run has finished");

  add_text_flag(tune, "--output", "FILE", request.output,
                "Add the records to this file, not to ./DECK.tuning");
  for (CLI::App* const command : {run, explain})
    add_text_flag(command, "--tuning", "FILE", request.tuning,
                  "Follow the records that strew tune wrote");

  std::vector<std::string> gpus;
  gpus.reserve(named_gpus.size());
  for (const DeviceProfile& gpu : named_gpus) gpus.emplace_back(gpu.name);
  for (CLI::App* const command : {run, tune}) {
    command
        ->add_option("--emulate", request.emulate, "Run the kernels and geometry of this GPU here")
        ->check(CLI::IsMember(gpus))
        ->envname("STREW_EMULATE");
  }
  explain->add_option("--device", request.device, "For this GPU, not for this machine")
      ->check(CLI::IsMember(gpus));
}

void declare_commands(CLI::App& app, Request& request) {
  add_version_and_footer(app);
  app.require_subcommand(1);
  declare_deck_commands(app, request);
  CLI::App* const diff = app.add_subcommand("diff", "Compare two HDF5 files, groups or datasets");
  add_text_flag(diff, "RESULT", "", request.place, "FILE or FILE:/PATH")->required();
  add_text_flag(diff, "EXPECTED", "", request.other_place, "FILE or FILE:/PATH")->required();
  declare_tolerance(diff, request.tolerance);
  declare_overwrite(diff, request.overwrites);
  add_text_flag(diff, "--junit", "FILE", request.junit,
                "Write each dataset's verdict as JUnit XML");
  CLI::App* const inspect =
      app.add_subcommand("inspect", "List the datasets of a file, or describe an index");
  add_text_flag(inspect, "PLACE", "", request.place, "FILE or FILE:/PATH")->required();
  add_text_flag(inspect, "--field", "NAME", request.field,
                "Describe this member of a dataset of records");
  declare_spatter(*app.add_subcommand("spatter", "Replay a file of Spatter's patterns"),
                  request.spatter);
  app.add_subcommand("info", "Print the build and the device");
}

}  // namespace

std::variant<Request, ExitCode> parse_command_line(int argc, char** argv) {
  Request request;
  CLI::App app("Gather, scatter and backward indexing with the same bits everywhere.", "strew");
  declare_commands(app, request);
  if (const auto answered = parse_flags(app, argc, argv, request.kokkos)) return *answered;
  request.command = app.get_subcommands().front()->get_name();
  return request;
}

}  // namespace strew::detail
