#include "framework/batch/run/runner.hpp"

#include <algorithm>
#include <ostream>

#include "framework/batch/resume/resumption.hpp"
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
    if (options_.unmet && !stop_) {
      log_ << summary_line(reports_.emplace_back(*options_.unmet)) << std::endl;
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
  [[nodiscard]] bool forgets() const { return options_.overwrites && !options_.resumes; }

  void open_files() {
    files_.emplace(run_context_.runtime(), ranks_, options_.paths, forgets());
    if (options_.overwrites && ranks_.is_first())
      ApplicationFiles(options_.named_output).remove(options_.inputs, true);
    fingerprints_ = fingerprints_of(ranks_, deck_, *files_);
    if (!options_.resumes) return;
    run_context_.progress.start("checking the finished steps");
    resumption_ = plan_resumption(deck_, fingerprints_, *files_);
    run_context_.progress.finish();
    log_ << "resuming: " << resumption_.kept.size() << " of " << deck_.steps.size()
         << " steps are finished";
    if (resumption_.changed > 0)
      log_ << "; " << resumption_.changed << " will run again, as the deck or an input has changed";
    if (resumption_.lost > 0)
      log_ << "; " << resumption_.lost << " will run again, as a result is damaged or was not kept";
    for (const auto& [name, loop] : resumption_.stopped)
      log_ << "; '" << name << "' goes on after iteration " << loop.stops.back().first;
    log_ << std::endl;
    for (const auto& [cause, steps] : resumption_.causes) {
      log_ << "  '" << steps.back() << '\''
           << (steps.size() > 1 ? text(" and ", steps.size() - 1, " more: ") : ": ") << cause
           << std::endl;
    }
  }

  StepReport take(const Step& step) {
    if (const auto kept = resumption_.kept.find(step.name); kept != resumption_.kept.end()) {
      return sequence_.run(
          step, [&](StepReport& /*report*/) { load_results(step, kept->second); },
          [&](StepReport& report) { finish_resumed(step, kept->second, report); });
    }
    if (!stop_ && (stop_ = reason_to_stop(ranks_, options_.limit, has_advanced()))) {
      wind_down(text("before '", step.name, '\''));
    }
    if (stop_) return stopped(step);
    const auto measure = [&](const Step& measured, const Prepared& prepared) {
      return median_time(run_context_.context, prepared, measured.repeat);
    };
    const auto compute = [&](StepReport& report) {
      const double earlier_seconds = load_loop(step);
      sequence_.computing(step, measure)(report);
      if (report.seconds && !step.repeat) *report.seconds += earlier_seconds;
      if (!run_context_.has_stopped()) return;
      stop_ = why_paused_;
      guarded([&] { set_aside_loop(report); });
      wind_down(text("in '", step.name, "', after ", pause_.stops.back().iteration, " of ",
                     *step.times, " iterations"));
      report = stopped(step);
    };
    return sequence_.run(step, compute, [&](StepReport& report) {
      FinishedStep finished;
      save(step, finished);
      check_expectations(run_context_, step, sequence_.store(), report);
      finished.report = report;
      has_progressed_ |=
          !files_ || (can_write() && (step.save || !files_->finished().contains(step.name)));
      record(finished);
      if (!step.save) unsaved_.insert(step.results.begin(), step.results.end());
    });
  }

  [[nodiscard]] StepReport stopped(const Step& step) const {
    return skipped(step, "the run was stopped by " + stop_.value());
  }

  /// A loop asks only after an iteration, so the run has advanced.
  bool is_asked_to_pause() {
    why_paused_ = reason_to_stop(ranks_, options_.limit, true);
    return why_paused_.has_value();
  }

  void wind_down(const std::string& where) {
    guarded([&] { set_aside_unsaved(); });
    sequence_.store() = {};
    pause_.stops.clear();
    resumption_.needed.clear();
    if (!files_ || can_write()) code_ = ExitCode::stopped;  // else resuming could not help
    run_context_.progress.finish();
    log_ << "stopped by " << stop_.value() << ' ' << where << std::endl;
  }

  [[nodiscard]] ShardedTensor load(const RawResult& stored) const {
    const Sharding sharding = even_sharding(ranks_);
    const Tensor rows = read_block(
        stored, some_rows(Window::onto(stored.shape), rows_for(ranks_, sharding, stored.shape)));
    return {meta_tensor(stored.dtype, stored.shape), sharding,
            run_context_.runtime().in_memory(rows, kernel_memory)};
  }

  void load_results(const Step& step, const FinishedStep& finished) {
    run_context_.progress.doing("restoring");
    for (const auto& [name, stored] : finished.results) {
      if (step.save || resumption_.needed.contains(name))
        sequence_.store().results.put(name, load(stored));
    }
  }

  /// Makes a loop that an earlier run has stopped go on from there. Returns its time so far.
  double load_loop(const Step& step) {
    pause_ = {pause_.is_asked};
    const auto found = resumption_.stopped.find(step.name);
    if (found == resumption_.stopped.end()) return 0;
    for (const auto& [iteration, at] : found->second.stops) {
      const std::string prefix = text(pause_.starts.size(), '/');
      LoopPlace& start = pause_.starts.emplace_back(LoopPlace{iteration, at});
      for (const auto& [name, stored] : found->second.results) {
        if (name.starts_with(prefix)) start.results[name.substr(prefix.size())] = load(stored);
      }
    }
    return found->second.report.seconds.value_or(0);
  }

  /// A run that has forgotten --resume must not cost what an earlier one has reached.
  [[nodiscard]] bool was_further_before(const std::string& loop) const {
    const auto earlier = files_->finished().find(loop);
    return !options_.resumes && earlier != files_->finished().end() &&
           earlier->second.fingerprint == fingerprints_.at(loop).hash &&
           (earlier->second.stops.empty() ||
            earlier->second.stops.back().first > pause_.stops.back().iteration);
  }

  void set_aside_loop(const StepReport& report) {
    if (!can_write() || was_further_before(report.name)) return;
    FinishedStep loop{.report = report};
    for (const LoopPlace& place : pause_.stops) {
      for (const auto& [name, result] : place.results) {
        const std::string key = text(loop.stops.size(), '/', name);
        loop.results[key] = files_->save_for_resume(text(report.name, '/', key), result);
      }
      loop.stops.emplace_back(place.iteration, place.step);
    }
    record(loop);
  }

  void finish_resumed(const Step& step, FinishedStep finished, StepReport& report) {
    if (step.save) {
      save(step, finished);
      record(finished);
    }
    for (const std::string& name : step.results) {
      if (!resumption_.needed.contains(name)) sequence_.store().results.erase(name);
    }
    report = finished.report;
    report.is_resumed = true;
  }

  /// Whether stopping now would leave the next run less to do than this one had.
  [[nodiscard]] bool has_advanced() {
    const auto& store = sequence_.store().results;
    while (!unsaved_.empty() && !store.contains(*unsaved_.begin()))
      unsaved_.erase(unsaved_.begin());
    return has_progressed_ || !unsaved_.empty();
  }

  [[nodiscard]] bool can_write() const { return files_ && files_->is_writable(); }

  void save(const Step& step, FinishedStep& finished) {
    if (!step.save || !can_write()) return;
    run_context_.progress.doing("writing");
    for (const std::string& name : step.results)
      finished.results[name] = files_->save(name, sequence_.store().results.at(name));
  }

  void record(FinishedStep& finished) {
    if (!can_write()) return;
    const Fingerprint& fingerprint = fingerprints_.at(finished.report.name);
    finished.fingerprint = fingerprint.hash;
    finished.inputs = fingerprint.inputs;
    files_->record(finished);
  }

  /// On a stop, stores the unsaved results that later steps need, so that a resumed run need not
  /// compute them again.
  void set_aside_unsaved() {
    const auto& store = sequence_.store().results;
    for (std::size_t i = 0; i < reports_.size() && can_write(); ++i) {
      const Step& step = deck_.steps[i];
      if (step.save || reports_[i].is_resumed || reports_[i].status > Status::mismatch) continue;
      FinishedStep finished{.report = reports_[i]};
      for (const std::string& name : step.results) {
        if (store.contains(name))
          finished.results[name] = files_->save_for_resume(name, store.at(name));
      }
      if (!finished.results.empty()) record(finished);
    }
  }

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
    if (forgets() && code_ == ExitCode::stopped && ranks_.is_first())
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
  Fingerprints fingerprints_;
  Resumption resumption_;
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
