#include "framework/batch/expectations.hpp"

#include "framework/batch/arguments.hpp"
#include "framework/core/text.hpp"
#include "framework/io/listing.hpp"

namespace strew::detail {
namespace {

using Verdict = std::optional<std::string>;

Verdict compare_with(const Stage& stage, const Share& result, const Operand& operand,
                     const Held& held, const Tolerance& tolerance) {
  if (auto found = difference_in_kind(result.whole, outline_of(operand, held).tensor)) return found;
  const Runtime& runtime = stage.runtime();
  const Share expected = evaluate(runtime, *stage.ranks, operand, held, result.spread);
  const Differences mine = compare_values(runtime.in_memory(result.part, Memory::host),
                                          runtime.in_memory(expected.part, Memory::host), tolerance,
                                          first_position(*stage.ranks, result));
  Differences all;
  for (const Differences& part : stage.ranks->from_all(mine)) all.add(part);
  return all.description(result.whole.shape());
}

/// Why a golden file has nothing to compare with; empty if it has.
std::string lack_of(const DatasetSource& golden) {
  try {
    const Dataset opened(golden);
    return "";
  } catch (const DatasetError& error) {
    if (error.kind() == DatasetError::Kind::unreadable) throw;
    return error.cause();
  }
}

}  // namespace

void expect_results_of(const std::filesystem::path& golden, Deck& deck) {
  datasets_below({golden, "/"});
  for (Step& step : deck.steps) {
    for (const std::string& result : step.results) step.golden[result] = {golden, '/' + result};
  }
}

void check_expectations(const Stage& stage, const Step& step, const Held& held,
                        StepReport& report) {
  const auto note = [&](const std::string& about, const Verdict& verdict) {
    report.has_expect = true;
    if (!verdict) return;
    report.status = Status::mismatch;
    report.exit_code = ExitCode::mismatch;
    report.error += text(report.error.empty() ? "" : "; ", about, *verdict);
  };
  const auto compare = [&](const std::string& result, const Operand& operand) {
    stage.progress.doing("comparing");
    return about_operand("expect", [&] {
      return compare_with(stage, held.results.at(result), operand, held, step.tolerance);
    });
  };
  for (const auto& [result, operand] : step.expect)
    note(step.is_backward() ? result + ": " : "", compare(result, operand));
  for (const auto& entry : step.golden) {
    const std::string lack = stage.ranks->on_first([&] { return lack_of(entry.second); });
    if (!lack.empty() && !step.save) continue;
    note(entry.second.name() + ": ", lack.empty() ? compare(entry.first, {entry.second}) : lack);
  }
}

}  // namespace strew::detail
