// The loop behind Run::steps: restoring, checkpointing and stopping.

#include <algorithm>

#include "framework/app/run_state.hpp"
#include "framework/app/state_visitor.hpp"

namespace strew::detail {
namespace {

using Clock = LoopTimes::Clock;

/// Estimates the time of the first checkpoint. A shared file system can be this slow.
constexpr double assumed_bytes_per_second = 50e6;

/// The margin on the slowest step and checkpoint so far, for stopping within the time limit.
constexpr double safety_factor = 1.5;

/// Returns whether any rank wants the loop to end.
bool end_step(RunState& run, int64_t step, bool wants_more) {
  // Steps before a pending checkpoint are being repeated, and are already in the history.
  const int64_t recorded =
      run.history.end_step(std::ssize(run.loops) - 1, step, run.pending.has_value());
  const Poll poll = run.ranks.poll({!wants_more, recorded});
  if (!poll.are_fingerprints_equal) {
    reject("the ranks have recorded different names or values in ", run.loops.back().unit, ' ',
           step + 1, "; sum them over the ranks first");
  }
  return poll.has_any_flag;
}

/// While it lives, the run is inside its last loop.
class InsideLoop {
 public:
  explicit InsideLoop(RunState& run) : run_(run) { run_.loops.back().is_running = true; }
  InsideLoop(const InsideLoop&) = delete;
  InsideLoop& operator=(const InsideLoop&) = delete;
  ~InsideLoop() {
    run_.loops.back().is_running = false;
    run_.progress.start("working");
  }

 private:
  RunState& run_;
};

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
    // A loop of one step never reaches `pause` below, so a series of them would ignore signals.
    if (run_.checkpoints && run_.loops.size() > 1 && times_.count <= 1) pause(false);
    if (run_.results)
      times_.start = {times_.count, run_.results->snapshots().size(), run_.history.extent()};
    if (run_.earlier) run_.earlier->remove_outdated_files();
    if (run_.earlier && times_.has_state) run_.earlier->drop_final_checkpoint();
    if (run_.pending && times_.has_state && run_.pending->loop == number_) restore();
    if (run_.pending) repeat();
    run_.progress.start(times_.unit);
    run_.context().fence();
    const auto start = Clock::now();
    last_checkpoint_ = start;
    bool is_cut_short = false;
    auto shown = start - std::chrono::hours(1);
    for (bool goes_on = times_.next < times_.count; goes_on;) {
      const auto before = Clock::now();
      if (before - shown > std::chrono::milliseconds(50)) {
        run_.progress.doing(text(times_.next + 1, " of ", times_.count));
        shown = before;
      }
      is_cut_short = end_step(run_, times_.next, step(times_.next));
      goes_on = ++times_.next < times_.count && !is_cut_short;
      // Fence, or queued GPU work would delay a stop past the time limit.
      if (run_.checkpoints || !goes_on) run_.context().fence();
      longest_step_ = std::max(longest_step_, Clock::now() - before);
      times_.time = Clock::now() - start;
      // A loop before the checkpoint's is run again, and must not replace it.
      if (goes_on && run_.checkpoints) pause(times_.has_state && !run_.pending);
    }
    if (run_.checkpoints && times_.has_state && !run_.pending && times_.next > times_.first &&
        !is_cut_short)
      write_final_checkpoint();
  }

 private:
  [[noreturn]] void refuse_fewer(int64_t count, const char* verb) const {
    throw DeckError(run_.checkpoints->refusal(
        text("it ", verb, ' ', count, ' ', times_.unit, "s, and cannot go on to ", times_.count)));
  }

  /// Keeps these snapshots and history lines of the earlier run, and removes the later ones.
  void go_on_from(const std::vector<Snapshot>& snapshots, const HistoryExtent& history) {
    run_.ranks.collectively([&] {
      if (run_.earlier) run_.earlier->go_on_from(snapshots.size(), !history.names.empty());
      for (const auto& path : run_.results->take_over(snapshots))
        run_.say(text("warning: ", path.string(), " is missing or damaged"));
      if (run_.history.cut_back(history)) return;
      run_.say(text("warning: ", run_.history.file().string(),
                    " has lost steps from before the checkpoint"));
    });
    run_.results->describe_snapshots();
  }

  /// For a loop that is rerun on the way to the checkpoint. If a parameter has made it longer, the
  /// checkpoint and all later files are out of date.
  void repeat() {
    const std::size_t number = run_.loops.size() - 1;
    if (number >= run_.pending->loops.size()) return;
    const LoopStart then = run_.pending->loops[number];
    times_.start = {times_.count, then.snapshots, then.history};
    const RunIdentity& now = run_.checkpoints->identity();
    if (times_.count == then.count || now.differences_from(run_.pending->identity, true).empty())
      return;
    if (times_.count < then.count) refuse_fewer(then.count, "comes after a loop of");
    std::vector<Snapshot> snapshots = std::exchange(run_.pending, std::nullopt)->snapshots;
    snapshots.resize(then.snapshots);
    go_on_from(snapshots, then.history);
    run_.say(text("the loop of ", times_.unit,
                  "s is now longer and has no checkpoint, so it starts again"));
  }

  /// Writes the checkpoint from which a longer run can continue. With many short loops, some are
  /// skipped to keep these checkpoints to a tenth of the run time.
  void write_final_checkpoint() {
    constexpr int64_t always_kept = 8;
    constexpr int most_share = 10;
    const auto start = Clock::now();
    if (number_ >= always_kept &&
        run_.ranks.holds_on_any(most_share * run_.time_of_final_checkpoints >
                                start - run_.settings.limit.start))
      return;
    write_checkpoint(run_.ranks.run_on_root([&] {
      return run_.earlier->place_for_final_checkpoint(run_.results->snapshots()).string();
    }));
    run_.time_of_final_checkpoints += Clock::now() - start;
  }

  void restore() {
    const CheckpointRecord record = *std::exchange(run_.pending, std::nullopt);
    if (times_.count <= record.step) refuse_fewer(record.step, "has done");
    run_.context().fence();  // the state function may free Views that kernels are still filling
    run_.checkpoints->restore(run_.context(), record, state_);
    go_on_from(record.snapshots, record.history);
    if (!record.loops.empty())
      times_.start = {times_.count, record.loops.back().snapshots, record.loops.back().history};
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
    if (can_save && (stop || run_.ranks.holds_on_any(is_due)))
      times_.add("checkpoints", write_checkpoint());
    if (!stop) return;
    throw Stopped{text("stopped early by ", *stop, ", after ", times_.unit, ' ', times_.next,
                       " of ", times_.count, "; the same command with --resume goes on")};
  }

  /// Returns the time that it took.
  Clock::duration write_checkpoint(const std::string& place = "") {
    const auto start = Clock::now();
    run_.progress.doing("writing a checkpoint");
    if (run_.earlier) run_.earlier->remove_earlier_files();
    CheckpointRecord record = run_.record_of_files();
    record.loop = number_;
    record.step = times_.next;
    record.checks.assign(run_.checks.begin() + times_.earlier_checks, run_.checks.end());
    run_.checkpoints->write(run_.context(), record, state_, run_.attributes(), place);
    if (run_.earlier && place.empty()) run_.earlier->note_checkpoint();
    run_.results->describe_snapshots();
    last_checkpoint_ = Clock::now();
    const auto taken = last_checkpoint_ - start;
    checkpoint_time_ =
        std::exchange(has_written_, true) ? std::max(checkpoint_time_, taken) : taken;
    return taken;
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
  const detail::InsideLoop inside(state_);
  detail::TimeLoop(state_, state).run(step);
}

void strew::app::Run::in_last_step(const std::function<void()>& work) {
  if (state_.loops.empty() || state_.is_in_loop())
    detail::reject("in_last_step must follow a loop");
  const detail::InsideLoop inside(state_);
  work();
  detail::end_step(state_, state_.loops.back().next - 1, true);
}
