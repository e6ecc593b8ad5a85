#include <iostream>

#include "framework/batch/command/command_line.hpp"
#include "framework/batch/command/info.hpp"
#include "framework/batch/command/inspect.hpp"
#include "framework/batch/deck/job_array.hpp"
#include "framework/batch/operators/operator_table.hpp"
#include "framework/batch/run/check.hpp"
#include "framework/batch/run/explanation.hpp"
#include "framework/batch/run/runner.hpp"
#include "framework/batch/step/expectations.hpp"
#include "framework/batch/tune/tuner.hpp"
#include "framework/io/dataset/array_cache.hpp"
#include "framework/io/files/replace.hpp"
#include "framework/program/output/application_files.hpp"
#include "framework/program/output/diff.hpp"
#include "framework/program/process/startup.hpp"
#include "framework/program/process/world.hpp"
#include "ops/policy/profiles.hpp"

namespace strew::detail {
namespace {

void follow_tuning(Backend& backend, const Request& request, std::ostream& errors) {
  if (request.tuning.empty()) return;
  if (const auto warning = backend.context().use_tuning(request.tuning))
    errors << "strew: warning: " << *warning << '\n';
}

/// The deck as the flags change it, and where its results go.
Deck deck_to_run(const Request& request, const Registry& operators, RunOptions& options) {
  OutputPaths& paths = options.paths;
  Deck deck = read_deck(request.deck, operators, {request.overrides, request.tolerance});
  if (request.golden) options.file_mismatch = expect_results_of(*request.golden, deck);
  auto& inputs = options.inputs = files_read_by(deck);
  inputs.emplace_back(request.tuning);
  paths = {request.output.empty() ? deck.output.string() : request.output, request.report,
           request.junit};
  if (request.resumes && paths.output.empty())
    throw DeckError("--resume needs an output: the deck has none, and there is no --output");
  if (request.shard) {
    const ArrayTask shard = ArrayTask::parse(*request.shard);
    paths.output = shard.output_for(paths.output);
    deck = shard.part_of(std::move(deck));
  }
  options.named_output = paths.output;
  paths = checked_output_paths(paths, inputs);
  return deck;
}

/// Where `strew tune` writes: `output`, or else a file named after the deck.
std::filesystem::path checked_records_path(const Deck& deck, const std::filesystem::path& output) {
  const auto path = output.empty() ? deck.path.filename().replace_extension("tuning") : output;
  if (is_write_protected(path))
    throw DeckError(text("cannot write ", path.string(), ": it is write-protected"));
  return checked_replace_target(path, files_read_by(deck));
}

void protect_earlier_files(const RunOptions& options) {
  if (!options.overwrites) check_replaceable(options.paths);
  if (options.named_output.empty() || options.discards_earlier()) return;
  if (const ApplicationFiles files(options.named_output); files.is_unfinished()) {
    throw DeckError(text(files.checkpoint().string(),
                         " is the checkpoint of an application that has not finished, which a deck "
                         "cannot resume. Nothing has been changed: choose another name, or give "
                         "--overwrite without --resume to discard it"));
  }
}

ExitCode run_command(const Request& request, const Registry& operators) {
  RunOptions options{.paths = {}, .resumes = request.resumes, .overwrites = request.overwrites};
  catch_stop_signals();
  const std::shared_ptr<Ranks> ranks = join_world(request.shard);
  const ArrayCache inputs;  // destroyed before MPI_Finalize, which closes parallel HDF5
  std::ostream silence(nullptr);
  std::ostream& log = ranks->is_first() ? std::cout : silence;
  std::ostream& errors = ranks->is_first() ? std::cerr : silence;
  Deck deck;
  std::optional<Backend> backend;
  ExitCode code = ExitCode::ok;
  try {
    ranks->collectively([&] {
      if (request.time_limit)
        options.limit.seconds = parse_duration("--time-limit", *request.time_limit);
      deck = deck_to_run(request, operators, options);
      require_same_job(*ranks, {{"its deck", resolved_text(deck)},
                                {"its output", options.paths.output.string()},
                                {"--expect", request.golden.value_or("")},
                                {"--resume", text(request.resumes)}});
      if (ranks->is_first()) protect_earlier_files(options);
      ranks->check_for_failures();
      backend.emplace(request.kokkos, ranks->size() == 1);
      follow_tuning(*backend, request, errors);
      Progress progress(ranks->is_first());
      code = run_deck({backend->context(), ranks, progress, request.memory}, deck, options, log,
                      errors);
    });
  } catch (const std::exception& error) {
    code = print_error("strew", error, errors);
  }
  log.flush();
  return code;
}

ExitCode answer(const Request& request, const Registry& operators) {
  const std::string& command = request.command;
  emulated_device = gpu_named(request.device.empty() ? request.emulate : request.device);
  if (command == "run") return run_command(request, operators);
  const ArrayCache inputs;
  if (command == "diff") {
    return diff_places(
        {request.place, request.other_place, request.tolerance, request.junit, request.overwrites},
        std::cout, std::cerr);
  }
  if (command == "inspect") {
    DatasetSource place = DatasetSource::parse(request.place);
    place.field = request.field;
    return inspect_place(place, std::cout);
  }
  if (command == "check") {
    RunOptions options{.paths = {}, .overwrites = request.overwrites};
    const Deck deck = deck_to_run(request, operators, options);
    protect_earlier_files(options);
    return check_deck(deck, request.memory, std::cout, std::cerr);
  }
  if (command == "info") {
    std::cout << build_info() << std::flush;  // printed even if the device cannot be opened
    Backend backend(request.kokkos);
    std::cout << device_info(Runtime::of(backend.context()).device);
    return ExitCode::ok;
  }
  if (command == "spatter") {
    const std::vector<Trace> traces = read_traces(request.spatter.file);
    Backend backend(request.kokkos);
    return replay_traces(backend.context(), traces, request.spatter, std::cout, std::cerr);
  }
  const Deck deck = read_deck(request.deck, operators, {request.overrides});
  if (command == "explain") {
    Backend backend(request.kokkos);
    follow_tuning(backend, request, std::cerr);
    return explain_deck(backend.context(), deck, std::cout);
  }
  const std::filesystem::path records = checked_records_path(deck, request.output);
  Backend backend(request.kokkos);
  return tune_deck(backend.context(), deck, records, std::cout);
}

}  // namespace
}  // namespace strew::detail

int strew::batch::main(int argc, char** argv, const std::vector<Operator>& operators) {
  using namespace detail;
  return guarded_main("strew", [&] {
    const auto parsed = parse_command_line(argc, argv);
    const auto* const request = std::get_if<Request>(&parsed);
    return request != nullptr ? answer(*request, deck_operators(operators))
                              : std::get<ExitCode>(parsed);
  });
}
