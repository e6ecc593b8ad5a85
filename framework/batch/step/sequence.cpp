#include "framework/batch/step/sequence.hpp"

#include <algorithm>

#include "ops/core/text.hpp"

namespace strew::detail {

Lifetimes::Lifetimes(const Deck& deck) {
  for (const Step& step : deck.steps) {
    for (const std::string& result : step.results) last_use_[result] = &step;
    for (const ResultSource& source : step.sources<ResultSource>()) last_use_[source.name] = &step;
  }
}

void Lifetimes::free_after(const Step& step, TensorStore& store) const {
  const auto free = [&](const std::string& name) {
    if (last_use_.at(name) == &step) store.results.erase(name);
  };
  std::for_each(step.results.begin(), step.results.end(), free);
  for (const ResultSource& source : step.sources<ResultSource>()) free(source.name);
}

std::optional<std::string> Lifetimes::missing_operand(const Step& step, const TensorStore& store) {
  for (const ResultSource& source : step.sources<ResultSource>()) {
    if (!store.results.contains(source.name))
      return text("it needs '", source.name, "', which was not computed");
  }
  return std::nullopt;
}

StepReport Sequence::run(const Step& step, const Phase& produce, const Phase& finish) {
  StepReport report = new_report(step);
  run_context_.progress.start(
      text("step ", &step - deck_.steps.data() + 1, " of ", deck_.steps.size(), ", ", step.name));
  try {
    produce_or_discard(step, produce, report);
    drop_datasets_after(step);
    if (finish && report.status != Status::skipped)
      run_context_.ranks->collectively([&] { finish(report); });
  } catch (const std::exception& error) {
    report.fail(error);
  }
  run_context_.progress.finish();
  lifetimes_.free_after(step, store_);
  return report;
}

void Sequence::compute(const Step& step, const Measure& measure, StepReport& report) {
  if (const auto missing = Lifetimes::missing_operand(step, store_)) {
    report = skipped(step, *missing);
  } else {
    run_step(run_context_, step, measure, store_, report);
  }
}

void Sequence::produce_or_discard(const Step& step, const Phase& produce, StepReport& report) {
  try {
    run_context_.ranks->collectively([&] { produce(report); });
  } catch (const std::exception&) {
    // Ranks may have failed at different points, and their stores must stay consistent.
    for (const std::string& result : step.results) store_.results.erase(result);
    store_.datasets.clear();
    throw;
  }
}

/// Keeps only the datasets that the next step reads, which hardly raises peak memory.
void Sequence::drop_datasets_after(const Step& step) {
  const auto wanted = &step == &deck_.steps.back() ? std::vector<DatasetSource>{}
                                                   : (&step + 1)->sources<DatasetSource>();
  std::erase_if(store_.datasets, [&](const auto& dataset) {
    return std::find(wanted.begin(), wanted.end(), dataset.first) == wanted.end();
  });
}

StepReport new_report(const Step& step) {
  return {step.name, text(step.op->name, step.is_backward() ? " backward" : "")};
}

StepReport skipped(const Step& step, const std::string& why) {
  StepReport report = new_report(step);
  report.status = Status::skipped;
  report.error = why;
  return report;
}

ExitCode measure_deck(Context& context, const Deck& deck, const Measure& measure,
                      const std::function<void(const StepReport&)>& tell) {
  Deck unchecked = deck;
  for (Step& step : unchecked.steps) step.expect.clear();
  Progress progress;
  const RunContext run_context{context, std::make_shared<Ranks>(), progress};
  Sequence sequence(run_context, unchecked);
  ExitCode code = ExitCode::ok;
  for (const Step& step : unchecked.steps) {
    const StepReport report =
        sequence.run(step, [&](StepReport& made) { sequence.compute(step, measure, made); });
    tell(report);
    code = std::max(code, report.exit_code);
  }
  return code;
}

}  // namespace strew::detail
