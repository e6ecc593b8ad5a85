#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "apps/strew/info.hpp"
#include "apps/strew/operators.hpp"
#include "apps/strew/spatter/command.hpp"
#include "framework/batch/explanation.hpp"
#include "framework/batch/runner.hpp"
#include "framework/batch/tuner.hpp"
#include "framework/core/affinity.hpp"
#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/profiles.hpp"

namespace {

using namespace strew::detail;

struct Request {
  std::string deck;
  std::string output;
  std::string report;
  std::string device;
  std::string tuning;
  SpatterRequest spatter;
};

void declare_spatter(CLI::App& command, SpatterRequest& request) {
  command.add_option("FILE", request.file, "A JSON array of patterns")->required()->type_name("");
  const CLI::Range positive(int64_t{1}, INT64_MAX);
  command
      .add_option("--max-elements", request.max_elements, "Cap a count so that a run moves no more")
      ->check(positive.description(""))
      ->capture_default_str();
  command
      .add_option(
          "--max-memory", request.max_bytes,
          "Cap a count so that the arrays fit, as in 512MB; by default in half of the memory")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(positive.description(""))
      ->type_name("SIZE");
  command.add_option("--seconds", request.seconds, "Stop repeating a pattern after this long")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str();
}

void declare_commands(CLI::App& app, Request& request) {
  app.set_version_flag("--version", text("strew ", strew::version, " (", strew::backend, ")"));
  app.footer("Kokkos' own --kokkos-NAME=VALUE flags and OMP_NUM_THREADS work too.");
  app.require_subcommand(1);
  CLI::App* const run = app.add_subcommand("run", "Run the steps of a deck");
  CLI::App* const explain =
      app.add_subcommand("explain", "Print each step's strategy, reason and launch geometry");
  CLI::App* const tune =
      app.add_subcommand("tune", "Find the fastest settings for the steps of a deck");
  declare_spatter(*app.add_subcommand("spatter", "Replay a file of Spatter's patterns"),
                  request.spatter);
  app.add_subcommand("info", "Print the build and the device");
  for (CLI::App* const command : {run, explain, tune}) {
    command->add_option("DECK", request.deck, "A TOML file of steps")->required()->type_name("");
  }
  run->add_option("--output", request.output, "Write the results here, not where the deck says")
      ->type_name("FILE");
  run->add_option("--report", request.report, "Write each step's status and time as JSON")
      ->type_name("FILE");

  tune->add_option("--output", request.output, "Add the records to this file, not to ./DECK.tuning")
      ->type_name("FILE");
  for (CLI::App* const command : {run, explain}) {
    command->add_option("--tuning", request.tuning, "Follow the records that strew tune wrote")
        ->type_name("FILE");
  }

  std::vector<std::string> gpus;
  gpus.reserve(named_gpus.size());
  for (const DeviceProfile& gpu : named_gpus) gpus.emplace_back(gpu.name);
  for (CLI::App* const command : {run, tune}) {
    command
        ->add_option("--emulate", request.device, "Run the kernels and geometry of this GPU here")
        ->check(CLI::IsMember(gpus))
        ->envname("STREW_EMULATE");
  }
  explain->add_option("--device", request.device, "For this GPU, not for this machine")
      ->check(CLI::IsMember(gpus));
}

KokkosScope start_kokkos(const std::vector<std::string>& flags) {
  try {
    return KokkosScope(flags);
  } catch (const strew::ArgumentError& error) {
    throw DeckError(error.what());
  }
}

struct Backend {
  explicit Backend(const std::vector<std::string>& flags, const std::string& tuning = "")
      : scope(start_kokkos(flags)) {
    if (!user_places_threads) bind_threads(Runtime::of(context));
    if (tuning.empty()) return;
    if (const auto warning = context.use_tuning(tuning))
      std::cerr << "strew: warning: " << *warning << '\n';
  }

  // It is read before Kokkos starts, which sets one of the two.
  bool user_places_threads =
      std::getenv("OMP_PROC_BIND") != nullptr || std::getenv("OMP_PLACES") != nullptr;
  KokkosScope scope;
  strew::Context context;
};

ExitCode run_command(int argc, char** argv) {
  // Kokkos gets its own flags and no others, or it would answer --help too.
  std::vector<char*> ours{argv[0]};
  std::vector<std::string> kokkos{argv[0]};
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]).starts_with("--kokkos-")) {
      kokkos.emplace_back(argv[i]);
    } else {
      ours.push_back(argv[i]);
    }
  }

  CLI::App app("Gather, scatter and backward indexing with the same bits everywhere.", "strew");
  Request request;
  declare_commands(app, request);
  try {
    app.parse(static_cast<int>(ours.size()), ours.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::ok : ExitCode::bad_deck;
  }
  emulated_device = gpu_named(request.device);

  if (app.got_subcommand("info")) {
    std::cout << build_info() << std::flush;  // it shows even if the device cannot be opened
    Backend backend(kokkos);
    std::cout << device_info(Runtime::of(backend.context).device);
    return ExitCode::ok;
  }
  if (app.got_subcommand("spatter")) {
    const std::vector<Trace> traces = read_traces(request.spatter.file);
    Backend backend(kokkos);
    return replay_traces(backend.context, traces, request.spatter, std::cout);
  }
  const Deck deck = read_deck(request.deck, deck_operators());
  if (app.got_subcommand("explain")) {
    Backend backend(kokkos, request.tuning);
    return explain_deck(backend.context, deck, std::cout);
  }
  if (app.got_subcommand("tune")) {
    const std::filesystem::path records = checked_records_path(deck, request.output);
    Backend backend(kokkos);
    return tune_deck(backend.context, deck, records, std::cout);
  }
  const OutputPaths paths =
      checked_output_paths(deck, request.output, request.report, request.tuning);
  Backend backend(kokkos, request.tuning);
  return run_deck(backend.context, deck, paths, std::cout, std::cerr);
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file size limit should fail a write, not end the run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(run_command(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "strew: " << error.what() << '\n';
    return static_cast<int>(exit_code_for(error));
  }
}
