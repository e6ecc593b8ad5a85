#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "apps/strew/operators.hpp"
#include "framework/batch/runner.hpp"
#include "framework/core/affinity.hpp"
#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"

namespace {

using namespace strew::detail;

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
  app.set_version_flag("--version", text("strew ", strew::version, " (", strew::backend, ")"));
  app.footer("Kokkos' own --kokkos-NAME=VALUE flags and OMP_NUM_THREADS work too.");
  app.require_subcommand(1);
  std::string deck_path;
  std::string output;
  std::string report;
  CLI::App* const run = app.add_subcommand("run", "Run the steps of a deck");
  run->add_option("DECK", deck_path, "A TOML file of steps")->required()->type_name("");
  run->add_option("--output", output, "Write the results here, not where the deck says")
      ->type_name("FILE");
  run->add_option("--report", report, "Write each step's status and time as JSON")
      ->type_name("FILE");
  try {
    app.parse(static_cast<int>(ours.size()), ours.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::ok : ExitCode::bad_deck;
  }

  const Deck deck = read_deck(deck_path, deck_operators());
  const OutputPaths paths = checked_output_paths(deck, output, report);
  const bool user_places_threads =
      std::getenv("OMP_PROC_BIND") != nullptr || std::getenv("OMP_PLACES") != nullptr;
  std::optional<KokkosScope> scope;
  try {
    scope.emplace(kokkos);
  } catch (const strew::ArgumentError& error) {
    throw DeckError(error.what());
  }
  strew::Context context;
  if (!user_places_threads) bind_threads(Runtime::of(context));
  return run_deck(context, deck, paths, std::cout, std::cerr);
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
