#include "framework/batch/tune/tuner.hpp"

#include <cmath>
#include <iomanip>
#include <utility>

#include "framework/batch/step/sequence.hpp"
#include "framework/batch/tune/step_search.hpp"
#include "framework/io/files/replace.hpp"
#include "ops/core/text.hpp"
#include "ops/policy/tuning_file.hpp"

namespace strew::detail {
namespace {

TuningFile earlier_records(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!exists(file, ignored) || is_empty(file, ignored)) return {};
  try {
    return read_tuning_file(file);
  } catch (const ArgumentError& error) {
    throw DeckError(text("cannot add records to ", error.what(), "; remove it, or name another"));
  }
}

/// The file is read anew, since a job on another device may have added to it meanwhile.
void add_records(const std::filesystem::path& file, const std::string& device,
                 const Records& records) {
  TuningFile all = earlier_records(file);
  for (const auto& [problem, settings] : records) all[device][problem] = settings;
  replace_with_text(file, text_of(all));
}

/// A loop is reported as one step, but each step of its body is tuned.
void add_to(TuningResult& total, TuningResult part) {
  total.records.merge(part.records);
  total.candidates += part.candidates;
  total.heuristic += part.heuristic;
  total.tuned += part.tuned;
  total.rejections.insert(total.rejections.end(), part.rejections.begin(), part.rejections.end());
  total.changed_bits |= part.changed_bits;
}

std::string lines_for(const StepReport& step, const TuningResult& result) {
  std::string lines = text(decision_line(step), " | ", result.candidates, " candidates | ",
                           std::fixed, std::setprecision(3), "heuristic ", result.heuristic * 1e3,
                           " ms, tuned ", result.tuned * 1e3, " ms\n");
  for (const auto& [problem, settings] : result.records) {
    if (!settings.empty()) lines += text("  ", record_line(problem, settings), '\n');
  }
  for (const std::string& complaint : result.rejections)
    lines += text("  rejected ", complaint, '\n');
  return lines;
}

}  // namespace

ExitCode tune_deck(Context& context, const Deck& deck, const std::filesystem::path& file,
                   std::ostream& log) {
  earlier_records(file);
  Runtime& runtime = Runtime::of(context);
  const std::string device = device_key(runtime);
  const Tuning& tuning = set_tuning(runtime, {});
  log << "device: " << device << std::endl;

  TuningResult unreported;
  double log_ratios = 0;
  int steps = 0;
  bool changed_bits = false;
  const auto search = [&](const Step& step, const Prepared& prepared) {
    const TuningResult found = search_settings(context, step, prepared);
    add_to(unreported, found);
    return found.tuned;
  };
  const ExitCode code = measure_deck(context, deck, search, [&](const StepReport& report) {
    const TuningResult result = std::exchange(unreported, {});
    if (!result.records.empty()) add_records(file, device, result.records);
    changed_bits |= result.changed_bits;
    // A loop of no iterations has timed nothing.
    if (report.status != Status::ok || result.tuned == 0) {
      log << summary_line(report) << std::endl;
      return;
    }
    log << lines_for(report, result) << std::flush;
    log_ratios += std::log(result.heuristic / result.tuned);
    ++steps;
  });
  if (steps > 0) {
    log << "the heuristic takes " << std::fixed << std::setprecision(2)
        << std::exp(log_ratios / steps)
        << " times as long as the tuned best, in the geometric mean of " << steps
        << (steps == 1 ? " step\n" : " steps\n");
  }
  if (tuning.records.empty()) {
    log << "there was nothing to tune, so no records were written\n";
  } else {
    log << "wrote " << file.string() << '\n';
  }
  return std::max(code, changed_bits ? ExitCode::mismatch : ExitCode::ok);
}

}  // namespace strew::detail
