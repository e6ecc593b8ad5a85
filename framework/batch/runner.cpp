#include "framework/batch/runner.hpp"

#include <algorithm>
#include <ostream>

#include "framework/core/host_tensor.hpp"
#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"
#include "framework/io/reader.hpp"
#include "framework/io/writer.hpp"

namespace strew::detail {
namespace {

class Runner {
 public:
  Runner(Context& context, const Deck& deck, const OutputPaths& paths, Measure measure)
      : context_(context), deck_(deck), paths_(paths), measure_(std::move(measure)) {
    for (const Step& step : deck.steps) {
      for (const ResultSource& source : step.sources<ResultSource>())
        last_use_[source.name] = &step;
    }
    if (!paths.output.empty()) file_.emplace(paths.output);
  }

  StepReport run(const Step& step) {
    StepReport report{step.name, text(step.op->name, step.is_backward() ? " backward" : "")};
    const auto needs = step.sources<ResultSource>();
    const auto missing = std::find_if(needs.begin(), needs.end(), [&](const ResultSource& source) {
      return !held_.results.contains(source.name);
    });
    if (missing != needs.end()) {
      report.status = Status::skipped;
      report.error = text("it needs '", missing->name, "', which was not computed");
    } else {
      attempt(step, report);
    }
    drop_datasets_after(step);
    std::erase_if(held_.results, [&](const auto& result) {
      const auto use = last_use_.find(result.first);
      return use == last_use_.end() || use->second == &step;
    });
    return report;
  }

  /// Puts the results in place, and returns the name they got; an empty one if there is no file.
  std::filesystem::path publish(ExitCode code) {
    const bool is_whole = code <= ExitCode::mismatch;
    if (!file_ || !(is_whole || has_saved_)) return {};
    const auto& path = is_whole ? paths_.output : paths_.partial;
    file_->publish(path);
    std::error_code ignored;
    if (is_whole) std::filesystem::remove(paths_.partial, ignored);
    return path;
  }

 private:
  void attempt(const Step& step, StepReport& report) {
    try {
      run_step(context_, step, measure_, held_, report);
      drop_datasets_after(step);
      if (step.save) save(step);
      check_expect(Runtime::of(context_), step, held_, report);
    } catch (const std::exception& error) {
      report.status = Status::error;
      report.exit_code = exit_code_for(error);
      report.error =
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
    }
  }

  /// Keeping only those that the next step reads hardly raises the peak of memory.
  void drop_datasets_after(const Step& step) {
    const auto wanted = &step == &deck_.steps.back() ? std::vector<DatasetSource>{}
                                                     : (&step + 1)->sources<DatasetSource>();
    std::erase_if(held_.datasets, [&](const auto& dataset) {
      return std::find(wanted.begin(), wanted.end(), dataset.first) == wanted.end();
    });
  }

  void save(const Step& step) {
    if (!file_) return;
    for (const std::string& name : step.results) {
      const ConstTensor values =
          packed(Runtime::of(context_).in_memory(held_.results.at(name), Memory::host));
      try {
        file_->write(name, values);
      } catch (...) {
        file_.reset();  // nothing in it can be trusted now
        throw;
      }
      has_saved_ = true;
    }
  }

  Context& context_;
  const Deck& deck_;
  const OutputPaths& paths_;
  Measure measure_;
  std::map<std::string, const Step*> last_use_;
  Held held_;
  std::optional<OutputFile> file_;
  bool has_saved_ = false;
};

}  // namespace

ExitCode run_deck(Context& context, const Deck& deck, const OutputPaths& paths, std::ostream& log,
                  std::ostream& errors) {
  Runner runner(context, deck, paths, [&](const Step& step, const Prepared& prepared) {
    return median_time(context, prepared, step.repeat);
  });
  std::vector<StepReport> reports;
  ExitCode code = ExitCode::ok;
  for (const Step& step : deck.steps) {
    const StepReport& report = reports.emplace_back(runner.run(step));
    log << summary_line(report) << std::endl;
    code = std::max(code, report.exit_code);
  }
  const auto has_failed = [](const StepReport& report) { return report.exit_code != ExitCode::ok; };
  if (const auto first = std::find_if(reports.begin(), reports.end(), has_failed);
      first != reports.end()) {
    errors << "strew: " << std::count_if(first, reports.end(), has_failed) << " of "
           << reports.size() << " steps failed; the first was '" << first->name
           << "': " << first->error << '\n';
  }

  const auto guarded = [&](const auto& write) {
    try {
      write();
    } catch (const ResourceError& error) {
      errors << "strew: " << error.what() << '\n';
      code = ExitCode::no_resources;
    }
  };
  // The output comes last, because whether it replaces an earlier one depends on the final code.
  if (!paths.report.empty()) {
    guarded([&] { write_report(paths.report, reports, Runtime::of(context).threads); });
  }
  guarded([&] {
    const std::filesystem::path written = runner.publish(code);
    if (!written.empty()) log << "wrote " << written.string() << '\n';
    if (paths.output.empty())
      log << "nothing was saved: the deck has no 'output', and there is no --output\n";
  });
  return code;
}

ExitCode try_deck(Context& context, Deck deck, const Measure& measure,
                  const std::function<void(const StepReport&)>& tell) {
  for (Step& step : deck.steps) step.expect.clear();
  const OutputPaths nowhere;
  Runner runner(context, deck, nowhere, measure);
  ExitCode code = ExitCode::ok;
  for (const Step& step : deck.steps) {
    const StepReport report = runner.run(step);
    tell(report);
    code = std::max(code, report.exit_code);
  }
  return code;
}

ExitCode exit_code_for(const std::exception& error) {
  if (dynamic_cast<const DeckError*>(&error) != nullptr) return ExitCode::bad_deck;
  const bool is_bad_data = dynamic_cast<const ArgumentError*>(&error) != nullptr ||
                           dynamic_cast<const DataError*>(&error) != nullptr;
  return is_bad_data ? ExitCode::bad_data : ExitCode::no_resources;
}

}  // namespace strew::detail
