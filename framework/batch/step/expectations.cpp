#include "framework/batch/step/expectations.hpp"

#include "framework/batch/step/arguments.hpp"
#include "framework/program/output/golden.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

using Verdict = std::optional<std::string>;

Verdict compare_with(const RunContext& run_context, const ShardedTensor& result,
                     const Operand& operand, const TensorStore& store, const Tolerance& tolerance) {
  if (auto found = shape_or_type_mismatch(result.whole, operand_layout(operand, store).tensor))
    return found;
  const Runtime& runtime = run_context.runtime();
  const ShardedTensor expected =
      evaluate({run_context.context, *run_context.ranks}, operand, store, result.sharding);
  const Differences mine = compare_values(runtime.in_memory(result.part, Memory::host),
                                          runtime.in_memory(expected.part, Memory::host), tolerance,
                                          first_position(*run_context.ranks, result));
  Differences all;
  for (const Differences& part : run_context.ranks->allgather(mine)) all.add(part);
  return all.description(result.whole.shape());
}

}  // namespace

std::optional<StepReport> expect_results_of(const std::filesystem::path& golden, Deck& deck) {
  std::set<std::string> results;
  std::set<DatasetSource> inputs;
  bool saves = false;
  for (Step& step : deck.steps) {
    for (const DatasetSource& source : step.sources<DatasetSource>()) inputs.insert(source);
    for (const std::string& result : step.results) step.golden[result] = {golden, '/' + result};
    results.insert(step.results.begin(), step.results.end());
    saves |= step.save;
  }
  return whole_file_mismatch(golden, results, saves, inputs);
}

void check_expectations(const RunContext& run_context, const Step& step, const TensorStore& store,
                        StepReport& report) {
  const auto note = [&](const std::string& about, const Verdict& verdict) {
    report.has_expect = true;
    if (verdict) report.differs(about + *verdict);
  };
  const auto compare = [&](const std::string& result, const Operand& operand) {
    run_context.progress.doing("comparing");
    return with_operand_name("expect", [&] {
      return compare_with(run_context, store.results.at(result), operand, store, step.tolerance);
    });
  };
  for (const auto& [result, operand] : step.expect)
    note(result != step.name ? result + ": " : "", compare(result, operand));
  for (const auto& entry : step.golden) {
    const std::string problem =
        run_context.ranks->run_on_root([&] { return why_not_comparable(entry.second); });
    if (!problem.empty() && !step.save) continue;
    note(entry.second.name() + ": ",
         problem.empty() ? compare(entry.first, {entry.second}) : problem);
  }
}

}  // namespace strew::detail
