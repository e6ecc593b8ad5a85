#pragma once

#include <iosfwd>

#include "framework/app/checkpoints.hpp"
#include "framework/app/results.hpp"
#include "framework/app/settings.hpp"
#include "framework/program/process/startup.hpp"
#include "framework/program/report/progress.hpp"

namespace strew::detail {

/// Thrown on all ranks to end a run early. It is no std::exception, which a program might catch.
struct Stopped {
  std::string message;
};

/// A call of `steps`, and its times in this run.
struct LoopTimes {
  using Clock = Progress::Clock;

  std::string unit;
  int64_t count = 0;
  LoopStart start{};
  int64_t first = 0;  ///< the step at which this run started it
  int64_t next = 0;
  bool has_state = false;
  int64_t earlier_checks = 0;
  bool is_running = true;
  Clock::duration time{};
  std::vector<std::pair<std::string, Clock::duration>> parts{};

  void add(std::string_view part, Clock::duration taken);
};

/// All that is behind an app::Run.
struct RunState {
  /// Checks the files and any checkpoint, and then starts Kokkos, unless the run `has_finished`.
  RunState(const Declarations& declared, const RunSettings& given, Ranks& group, std::ostream& out,
           CheckpointIndex index);

  Context& context() { return backend->context(); }
  [[nodiscard]] bool is_in_loop() const { return !loops.empty() && loops.back().is_running; }

  void say(const std::string& line);

  /// A record of the loops, snapshots and history so far, without state. It syncs the history.
  CheckpointRecord record_of_files();

  /// The provenance attributes of every HDF5 file of the run.
  Attributes attributes();

  /// Prints the times of the last loop, and puts the output in place.
  void finish();

  /// The loops and their parts, the checks, and the comparisons with --expect.
  [[nodiscard]] std::vector<StepReport> reports() const;

  const Declarations& program;
  const RunSettings& settings;
  Ranks& ranks;
  std::ostream& log;
  std::string parameters;  ///< as they were before the work, which may change its variables

  // These are there only with an output.
  std::optional<EarlierRun> earlier;    ///< on the first rank
  std::optional<RunMark> has_finished;  ///< set if --resume finds the run already finished
  std::optional<Results> results;
  std::optional<Checkpoints> checkpoints;
  std::optional<CheckpointRecord>
      pending;  ///< the checkpoint to resume from, until its loop starts
  History history;
  std::optional<Backend> backend;
  Progress progress;

  std::vector<LoopTimes> loops;
  LoopTimes::Clock::duration time_of_final_checkpoints{};  ///< those at the ends of loops
  std::vector<Check> checks;
  std::vector<StepReport> comparisons;
  app::Run run{*this};

 private:
  void open_files(CheckpointIndex index);
  void compare_golden_as_a_whole();
  void print_times();
};

}  // namespace strew::detail
