#include "apps/strew/command_line.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "apps/common/flags.hpp"
#include "framework/policy/profiles.hpp"

namespace strew::detail {
namespace {

template <class Value>
CLI::Option* add(CLI::App* command, const char* flag, const char* kind, Value& value,
                 const char* help) {
  return command->add_option(flag, value, help)->type_name(kind)->check(refuse_empty);
}

void add(CLI::App* command, const char* flag, const char* kind, std::optional<std::string>& value,
         const char* help) {
  const auto keep = [&value](const std::string& given) { value = given; };
  command->add_option_function<std::string>(flag, keep, help)->type_name(kind)->check(refuse_empty);
}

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

void declare_tolerance(CLI::App* command, std::optional<Tolerance>& tolerance) {
  const auto limit = [&](const char* flag, double Distance::*part, const char* help) {
    const auto set = [&tolerance, flag, part](double value) {
      if (!std::isfinite(value) || value < 0)
        throw CLI::ValidationError(flag, "it must be finite and not negative");
      if (!tolerance) tolerance = Distance{};
      if (auto* const distance = std::get_if<Distance>(&*tolerance)) distance->*part = value;
    };
    return command->add_option_function<double>(flag, set, help)->type_name("X");
  };
  const auto set_ulps = [&tolerance](int64_t count) {
    if (count < 0) throw CLI::ValidationError("--ulp", "it must not be negative");
    tolerance = Ulps{static_cast<std::uint64_t>(count)};
  };
  CLI::Option* const absolute = limit("--abs", &Distance::abs, "Allow this distance");
  CLI::Option* const relative =
      limit("--rel", &Distance::rel, "Allow this share of the expected magnitude, on top of --abs");
  command->add_option_function<int64_t>("--ulp", set_ulps, "Allow so many steps of the type")
      ->type_name("N")
      ->transform(without_leading_zeros)
      ->excludes(absolute, relative);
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
    add(command, "DECK", "", request.deck, "A TOML file of steps")->required();
    add(command, "--set", "STEP.KEY=VALUE", request.overrides, "Override a key of the deck")
        ->allow_extra_args(false);
  }
  for (CLI::App* const command : {run, check}) {
    add(command, "--output", "FILE", request.output,
        "Write the results here, not where the deck says");
    add(command, "--shard", "K/N", request.shard, "Take part K of N of the deck; K counts from 0");
  }
  add(run, "--report", "FILE", request.report, "Write each step's status and time as JSON");
  add(run, "--junit", "FILE", request.junit, "Write each step's status as JUnit XML");
  add(run, "--expect", "FILE", request.golden, "Compare every result with this earlier output");
  declare_tolerance(run, request.tolerance);
  add(run, "--time-limit", "TIME", request.time_limit,
      "Start no step after this long: 90, 15m, 1:30:00");
  run->add_flag("--resume", request.resumes, "Skip the steps that an earlier run has finished");

  add(tune, "--output", "FILE", request.output,
      "Add the records to this file, not to ./DECK.tuning");
  for (CLI::App* const command : {run, explain})
    add(command, "--tuning", "FILE", request.tuning, "Follow the records that strew tune wrote");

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
  add(diff, "RESULT", "", request.place, "FILE or FILE:/PATH")->required();
  add(diff, "EXPECTED", "", request.other_place, "FILE or FILE:/PATH")->required();
  declare_tolerance(diff, request.tolerance);
  add(diff, "--junit", "FILE", request.junit, "Write each dataset's verdict as JUnit XML");
  CLI::App* const inspect =
      app.add_subcommand("inspect", "List the datasets of a file, or describe an index");
  add(inspect, "PLACE", "", request.place, "FILE or FILE:/PATH")->required();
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
