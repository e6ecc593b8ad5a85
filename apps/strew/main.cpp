#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "apps/strew/info.hpp"
#include "apps/strew/operators.hpp"
#include "framework/batch/runner.hpp"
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
};

void declare_commands(CLI::App& app, Request& request) {
  app.set_version_flag("--version", text("strew ", strew::version, " (", strew::backend, ")"));
  app.footer("Kokkos' own --kokkos-NAME=VALUE flags and OMP_NUM_THREADS work too.");
  app.require_subcommand(1);
  CLI::App* const run = app.add_subcommand("run", "Run the steps of a deck");
  CLI::App* const explain =
      app.add_subcommand("explain", "Print each step's strategy, reason and launch geometry");
  app.add_subcommand("info", "Print the build and the device");
  for (CLI::App* const command : {run, explain}) {
    command->add_option("DECK", request.deck, "A TOML file of steps")->required()->type_name("");
  }
  run->add_option("--output", request.output, "Write the results here, not where the deck says")
      ->type_name("FILE");
  run->add_option("--report", request.report, "Write each step's status and time as JSON")
      ->type_name("FILE");

  std::vector<std::string> gpus;
  gpus.reserve(named_gpus.size());
  for (const DeviceProfile& gpu : named_gpus) gpus.emplace_back(gpu.name);
  run->add_option("--emulate", request.device, "Run the kernels and geometry of this GPU here")
      ->check(CLI::IsMember(gpus))
      ->envname("STREW_EMULATE");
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
  explicit Backend(const std::vector<std::string>& flags) : scope(start_kokkos(flags)) {
    if (!user_places_threads) bind_threads(Runtime::of(context));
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
  const Deck deck = read_deck(request.deck, deck_operators());
  if (app.got_subcommand("explain")) {
    Backend backend(kokkos);
    return explain_deck(backend.context, deck, std::cout);
  }
  const OutputPaths paths = checked_output_paths(deck, request.output, request.report);
  Backend backend(kokkos);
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
