// The loop behind Run::steps: restoring, checkpointing and stopping.

#include <algorithm>

#include "framework/app/run_state.hpp"
#include "framework/app/state_visitor.hpp"

namespace strew::detail {
namespace {

using Clock = LoopTimes::Clock;

/// For the time of the first checkpoint. A shared file system can be this slow.
constexpr double assumed_bytes_per_second = 50e6;

/// The next step and a checkpoint may take so many times as long as the slowest before them.
constexpr double safety_factor = 1.5;

class TimeLoop {
 public:
  TimeLoop(RunState& run, const app::StateFunction& state)
      : run_(run),
        times_(run.loops.back()),
        state_(state),
        number_(std::count_if(run.loops.begin(), run.loops.end() - 1,
                              [](const LoopTimes& loop) { return loop.has_state; })),
        checkpoint_time_(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(
            static_cast<double>(state ? check_state(run.ranks, state) : 0) /
            assumed_bytes_per_second))) {}

  void run(const std::function<bool(int64_t)>& step) {
    // A loop of one step has no pause of its own, and a row of them must not ignore a signal.
    if (run_.checkpoints && run_.loops.size() > 1 && times_.count <= 1) pause(false);
    if (run_.pending && times_.has_state && run_.pending->loop == number_) restore();
    run_.progress.start(times_.unit);
    run_.context().fence();
    const auto start = Clock::now();
    last_checkpoint_ = start;
    auto shown = start - std::chrono::hours(1);
    for (bool goes_on = times_.next < times_.count; goes_on;) {
      const auto before = Clock::now();
      if (before - shown > std::chrono::milliseconds(50)) {
        run_.progress.doing(text(times_.next + 1, " of ", times_.count));
        shown = before;
      }
      const bool ends = end_step(step(times_.next));
      goes_on = ++times_.next < times_.count && !ends;
      // A device must not run far behind, or a stop would come too late.
      if (run_.checkpoints || !goes_on) run_.context().fence();
      longest_step_ = std::max(longest_step_, Clock::now() - before);
      times_.time = Clock::now() - start;
      // A loop before the checkpoint's is run again, and must not replace it.
      if (goes_on && run_.checkpoints) pause(times_.has_state && !run_.pending);
    }
  }

 private:
  /// Returns whether any rank wants the loop to end.
  bool end_step(bool wants_more) {
    // The history has the steps before the checkpoint that is about to be restored.
    const int64_t recorded =
        run_.history.end_step(std::ssize(run_.loops) - 1, times_.next, run_.pending.has_value());
    const Poll poll = run_.ranks.poll({!wants_more, recorded});
    if (!poll.are_fingerprints_equal) {
      reject("the ranks have recorded different names or values in ", times_.unit, ' ',
             times_.next + 1, "; sum them over the ranks first");
    }
    return poll.has_any_flag;
  }

  void restore() {
    const CheckpointRecord record = *std::exchange(run_.pending, std::nullopt);
    run_.context().fence();  // the state function may free Views that kernels are still filling
    run_.checkpoints->restore(run_.context(), record, state_);
    for (const auto& path : run_.results->take_over(record.snapshots))
      run_.say(text("warning: ", path.string(), " is missing, or another run has replaced it"));
    run_.ranks.collectively([&] {
      if (run_.history.cut_back(record.history)) return;
      run_.say(text("warning: ", run_.history.file().string(),
                    " has lost steps from before the checkpoint"));
    });
    times_.first = times_.next = record.step;
    run_.say(text("resuming after ", times_.unit, ' ', record.step));
    for (const Check& check : record.checks) {
      run_.checks.push_back(check);
      if (!check.holds) run_.say(text("FAILED  ", check.claim, ": ", check.evidence));
    }
  }

  /// Between two steps: writes a checkpoint if one is due, and stops if that is asked for.
  void pause(bool can_save) {
    TimeLimit limit = run_.settings.limit;
    limit.start -= std::chrono::duration_cast<Clock::duration>(safety_factor *
                                                               (longest_step_ + checkpoint_time_));
    const auto stop = reason_to_stop(run_.ranks, limit, can_save);
    const std::chrono::duration<double> passed = Clock::now() - last_checkpoint_;
    const bool is_due = passed.count() >= run_.settings.checkpoint_seconds;
    if (can_save && (stop || run_.ranks.holds_on_any(is_due))) write_checkpoint();
    if (!stop) return;
    throw Stopped{text("stopped early by ", *stop, ", after ", times_.unit, ' ', times_.next,
                       " of ", times_.count, "; the same command with --resume goes on")};
  }

  void write_checkpoint() {
    const auto start = Clock::now();
    run_.progress.doing("writing a checkpoint");
    // Only the first rank counts lines, and parallel HDF5 needs the same record on all.
    HistoryExtent history = run_.history.secure();
    history.lines = run_.ranks.of_first_rank(history.lines);
    run_.checkpoints->write(
        run_.context(),
        {.identity = {},
         .loop = number_,
         .step = times_.next,
         .checks = {run_.checks.begin() + times_.earlier_checks, run_.checks.end()},
         .snapshots = run_.results->snapshots(),
         .history = history},
        state_, run_.attributes());
    run_.results->describe_snapshots();
    last_checkpoint_ = Clock::now();
    const auto taken = last_checkpoint_ - start;
    checkpoint_time_ =
        std::exchange(has_written_, true) ? std::max(checkpoint_time_, taken) : taken;
    times_.add("checkpoints", taken);
  }

  RunState& run_;
  LoopTimes& times_;
  const app::StateFunction& state_;
  int64_t number_;
  Clock::duration checkpoint_time_;
  Clock::duration longest_step_{};
  Clock::time_point last_checkpoint_{};
  bool has_written_ = false;
};

}  // namespace
}  // namespace strew::detail

void strew::app::Run::loop(const std::string& unit, std::int64_t count, const StateFunction& state,
                           const std::function<bool(std::int64_t)>& step) {
  if (state_.is_in_loop()) detail::reject("a loop of steps cannot be inside another");
  state_.loops.push_back({.unit = unit,
                          .count = count,
                          .has_state = state != nullptr,
                          .earlier_checks = std::ssize(state_.checks)});
  const auto leave = [](detail::RunState* run) {
    run->loops.back().is_running = false;
    run->progress.start("working");
  };
  const std::unique_ptr<detail::RunState, decltype(leave)> on_leaving(&state_, leave);
  detail::TimeLoop(state_, state).run(step);
}
