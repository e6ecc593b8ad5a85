#include "framework/batch/run/runner.hpp"

#include <algorithm>
#include <ostream>

#include "framework/batch/resume/step_archive.hpp"
#include "framework/batch/step/expectations.hpp"
#include "framework/batch/step/sequence.hpp"
#include "framework/io/files/replace.hpp"
#include "framework/program/output/application_files.hpp"
#include "framework/program/report/junit.hpp"
#include "framework/program/report/origin.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

class Runner {
 public:
  Runner(const RunContext& run_context, const Deck& deck, const RunOptions& options,
         std::ostream& log, std::ostream& errors)
      : pause_{[this] { return is_asked_to_pause(); }},
        run_context_(run_context),
        ranks_(*run_context.ranks),
        deck_(deck),
        options_(options),
        log_(log),
        errors_(errors),
        sequence_(run_context_, deck) {
    run_context_.pause = &pause_;
  }

  ExitCode run() {
    if (options_.paths.output.empty()) {
      log_ << "nothing will be saved: the deck has no 'output', and there is no --output\n";
    } else {
      ranks_.collectively([&] { open_files(); });
    }
    for (const Step& step : deck_.steps) {
      const StepReport& report = reports_.emplace_back(take(step));
      if (report.is_resumed || !stop_) log_ << summary_line(report) << std::endl;
      code_ = std::max(code_, report.exit_code);
    }
    if (options_.file_mismatch && !stop_) {
      log_ << summary_line(reports_.emplace_back(*options_.file_mismatch)) << std::endl;
      code_ = std::max(code_, ExitCode::mismatch);
    }
    print_failures();
    // The output comes last, because whether it replaces an earlier one depends on the final code.
    const RunFacts facts{description_of(run_context_.runtime().device),
                         run_context_.runtime().threads, ranks_.size()};
    std::string report = report_text(facts, reports_);
    write(options_.paths.report, [&] { return report; });
    write(options_.paths.junit, [&] { return junit_text(deck_.path.string(), reports_); });
    guarded([&] { publish(report); });
    return code_;
  }

 private:
  void open_files() {
    files_.emplace(run_context_.runtime(), ranks_, options_.paths, options_.discards_earlier());
    if (options_.overwrites && ranks_.is_first())
      ApplicationFiles(options_.named_output).remove(options_.inputs, true);
    archive_.emplace(run_context_, deck_, *files_);
    if (options_.resumes) log_ << archive_->resume().summary(deck_) << std::flush;
  }

  StepReport take(const Step& step) {
    TensorStore& store = sequence_.store();
    if (archive_ && archive_->is_kept(step)) {
      return sequence_.run(
          step, [&](StepReport& /*report*/) { archive_->restore(step, store); },
          [&](StepReport& report) { report = archive_->keep_restored(step, store); });
    }
    if (!stop_ && (stop_ = reason_to_stop(ranks_, options_.limit, has_advanced()))) {
      wind_down(text("before '", step.name, '\''));
    }
    if (stop_) return stopped(step);
    const auto measure = [&](const Step& measured, const Prepared& prepared) {
      return median_time(run_context_.context, prepared, measured.repeat);
    };
    const auto compute = [&](StepReport& report) {
      pause_ = {pause_.is_asked};
      const double earlier_seconds = archive_ ? archive_->restore_loop(step, pause_) : 0;
      sequence_.compute(step, measure, report);
      if (report.seconds && !step.repeat) *report.seconds += earlier_seconds;
      if (!run_context_.has_stopped()) return;
      stop_ = why_paused_;
      if (archive_) guarded([&] { archive_->set_aside_loop(report, pause_.stops); });
      wind_down(text("in '", step.name, "', after ", pause_.stops.back().iteration, " of ",
                     *step.times, " iterations"));
      report = stopped(step);
    };
    return sequence_.run(step, compute, [&](StepReport& report) {
      const FinishedStep saved = archive_ ? archive_->save(step, store) : FinishedStep{};
      check_expectations(run_context_, step, store, report);
      has_progressed_ |=
          !files_ || (can_write() && (step.save || !files_->finished().contains(step.name)));
      if (archive_) archive_->record(report, saved);
      if (!step.save) unsaved_.insert(step.results.begin(), step.results.end());
    });
  }

  [[nodiscard]] StepReport stopped(const Step& step) const {
    return skipped(step, "the run was stopped by " + stop_.value());
  }

  /// A loop calls this only after an iteration, so the time limit may apply.
  bool is_asked_to_pause() {
    why_paused_ = reason_to_stop(ranks_, options_.limit, true);
    return why_paused_.has_value();
  }

  void wind_down(const std::string& where) {
    if (archive_) guarded([&] { archive_->set_aside_unsaved(reports_, sequence_.store()); });
    sequence_.store() = {};
    pause_.stops.clear();
    if (!files_ || can_write()) code_ = ExitCode::stopped;  // else resuming could not help
    run_context_.progress.finish();
    log_ << "stopped by " << stop_.value() << ' ' << where << std::endl;
  }

  /// Whether stopping now would leave the next run less to do than this one had.
  [[nodiscard]] bool has_advanced() {
    const auto& store = sequence_.store().results;
    while (!unsaved_.empty() && !store.contains(*unsaved_.begin()))
      unsaved_.erase(unsaved_.begin());
    return has_progressed_ || !unsaved_.empty();
  }

  [[nodiscard]] bool can_write() const { return files_ && files_->is_writable(); }

  void print_failures() {
    const auto has_failed = [](const StepReport& step) { return step.exit_code != ExitCode::ok; };
    if (const auto first = std::find_if(reports_.begin(), reports_.end(), has_failed);
        first != reports_.end()) {
      errors_ << "strew: " << std::count_if(first, reports_.end(), has_failed) << " of "
              << reports_.size() << " steps failed; the first was '" << first->name
              << "': " << first->error << '\n';
    }
    if (stop_) {
      errors_ << "strew: stopped early by " << *stop_
              << (can_write() ? "; the same command with --resume goes on\n" : "\n");
    }
  }

  void write(const std::filesystem::path& path, const std::function<std::string()>& content) {
    if (path.empty()) return;
    guarded([&] {
      if (ranks_.is_first()) write_text(path, content());
    });
  }

  void publish(const std::string& report) {
    if (!files_) return;
    if (options_.discards_earlier() && code_ == ExitCode::stopped && ranks_.is_first())
      remove_file(options_.paths.output);
    const Attributes origin = with_provenance({{"deck", resolved_text(deck_)}, {"report", report}},
                                              run_context_.runtime().device);
    const std::filesystem::path written = files_->publish(code_ <= ExitCode::mismatch, origin);
    if (!written.empty()) log_ << "wrote " << written.string() << '\n';
  }

  void guarded(const std::function<void()>& work) {
    try {
      ranks_.collectively(work);
    } catch (const ResourceError& error) {
      errors_ << "strew: " << error.what() << '\n';
      code_ = std::max(code_, ExitCode::no_resources);
    }
  }

  LoopPause pause_;
  RunContext run_context_;
  Ranks& ranks_;
  const Deck& deck_;
  const RunOptions& options_;
  std::ostream& log_;
  std::ostream& errors_;
  Sequence sequence_;
  std::optional<RunFiles> files_;
  std::optional<StepArchive> archive_;  ///< with `files_`, if there is an output
  std::vector<StepReport> reports_;
  ExitCode code_ = ExitCode::ok;
  std::optional<std::string> stop_;
  std::optional<std::string> why_paused_;
  std::set<std::string> unsaved_;  ///< results that this run has computed but not saved
  bool has_progressed_ = false;
};

}  // namespace

ExitCode run_deck(const RunContext& run_context, const Deck& deck, const RunOptions& options,
                  std::ostream& log, std::ostream& errors) {
  return Runner(run_context, deck, options, log, errors).run();
}

}  // namespace strew::detail
