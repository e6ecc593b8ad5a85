#include "framework/batch/run/check.hpp"

#include <ostream>

#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/dry_run.hpp"
#include "framework/batch/step/sequence.hpp"
#include "framework/system/memory_limit.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

struct Checker {
  const Deck& deck;
  double limit;
  Lifetimes lifetimes{deck};
  TensorStore store{};
  double peak = 0;
  std::string peak_step{};
  double scratch = 0;  ///< the context keeps it from step to step
  double output = 0;
  bool assumed_max_count = false;

  void check(const Step& step, StepReport& report) {
    const DryRun dry = dry_run(step, store);
    const double live = store.results.whole_bytes();
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      store.results.put(step.results[i], dry.results[i]);
      if (step.save) output += bytes_spanned(dry.results[i].whole);
    }
    const ShardedTensor& result = dry.results.front();
    assumed_max_count |= result.is_guess;
    const auto partial =
        step.times ? std::nullopt : choose_out_of_core(step, dry, store, limit - live, false);
    const bool is_streamed = partial && !partial->picked;
    scratch = is_streamed ? 0 : std::max(scratch, dry.scratch);
    const double operands = !partial ? dry.operands
                                     : partial->bytes - dry.known_result_bytes() +
                                           (is_streamed ? 0 : partial->picked->most_bytes);
    const double bytes =
        live + dry.result_bytes + scratch + std::max(operands, check_expected(step, report));
    if (bytes > peak || peak_step.empty()) {
      peak = bytes;
      peak_step = step.name;
    }
    report.shapes = text(dry.shapes(result.whole.shape()),
                         !result.is_guess ? ""
                         : step.times     ? " or another shape"
                                          : " or less, depending on the data",
                         " | ", size_text(bytes),
                         !partial      ? ""
                         : is_streamed ? ", streamed"
                                       : ", reading only the rows it picks");
  }

  /// Checks the shape and type of each `expect`, and returns the bytes that the largest needs.
  double check_expected(const Step& step, StepReport& report) const {
    double most = 0;
    for (const auto& entry : step.expect) {
      const auto others = entry.second.sources<ResultSource>();
      const auto is_guess = [&](const ResultSource& of) {
        return store.results.at(of.name).is_guess;
      };
      if (std::any_of(others.begin(), others.end(), is_guess)) continue;
      const OperandLayout expected =
          with_operand_name("expect", [&] { return operand_layout(entry.second, store); });
      most = std::max(most, expected.bytes);
      const ShardedTensor& result = store.results.at(entry.first);
      if (const auto found = shape_or_type_mismatch(result.whole, expected.tensor);
          found && !result.is_guess) {
        report.differs(text("'", entry.first, "' cannot meet its expect: ", *found));
      }
    }
    return most;
  }

  StepReport report_for(const Step& step) {
    StepReport report = new_report(step);
    try {
      if (const auto missing = Lifetimes::missing_operand(step, store)) {
        report = skipped(step, *missing);
      } else {
        check(step, report);
      }
    } catch (const std::exception& error) {
      report.fail(error);
    }
    lifetimes.free_after(step, store);
    return report;
  }
};

}  // namespace

ExitCode check_deck(const Deck& deck, std::optional<int64_t> memory, std::ostream& log,
                    std::ostream& errors) {
  const auto limit = static_cast<double>(memory.value_or(host_memory_limit()));
  Checker checker{deck, limit};
  ExitCode code = ExitCode::ok;
  for (const Step& step : deck.steps) {
    const StepReport report = checker.report_for(step);
    log << report.name << ": " << report.op << (report.shapes.empty() ? "" : " ") << report.shapes
        << " | " << status_name(report.status) << std::endl;
    if (report.exit_code != ExitCode::ok)
      errors << "strew: " << step.place << ": step '" << step.name << "': " << report.error << '\n';
    code = std::max(code, report.exit_code);
  }
  if (checker.peak_step.empty()) return code;
  log << "peak memory: about " << size_text(checker.peak) << ", in step '" << checker.peak_step
      << '\'' << (checker.assumed_max_count ? ", if the data selects all that it can" : "")
      << (checker.peak > limit
              ? text("; more than the ", size_text(limit), memory ? " of --memory" : " here")
              : "")
      << "\noutput: about " << size_text(checker.output) << '\n';
  return code;
}

}  // namespace strew::detail
