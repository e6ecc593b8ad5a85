#include "framework/batch/sequence.hpp"

#include <algorithm>

#include "framework/core/text.hpp"

namespace strew::detail {

Lifetimes::Lifetimes(const Deck& deck) {
  for (const Step& step : deck.steps) {
    for (const std::string& result : step.results) last_use_[result] = &step;
    for (const ResultSource& source : step.sources<ResultSource>()) last_use_[source.name] = &step;
  }
}

void Lifetimes::free_after(const Step& step, Held& held) const {
  const auto free = [&](const std::string& name) {
    if (last_use_.at(name) == &step) held.results.erase(name);
  };
  std::for_each(step.results.begin(), step.results.end(), free);
  for (const ResultSource& source : step.sources<ResultSource>()) free(source.name);
}

std::optional<std::string> Lifetimes::lack_for(const Step& step, const Held& held) {
  for (const ResultSource& source : step.sources<ResultSource>()) {
    if (!held.results.contains(source.name))
      return text("it needs '", source.name, "', which was not computed");
  }
  return std::nullopt;
}

StepReport Sequence::run(const Step& step, const Measure& measure,
                         const std::function<void(StepReport&)>& finish) {
  return attempt(step, [&](StepReport& report) {
    if (const auto lack = Lifetimes::lack_for(step, held_)) {
      report = skipped(step, *lack);
      return;
    }
    try {
      stage_.ranks->together([&] { run_step(stage_, step, measure, held_, report); });
    } catch (const std::exception&) {  // all ranks must hold the same
      for (const std::string& result : step.results) held_.results.erase(result);
      held_.datasets.clear();
      throw;
    }
    drop_datasets_after(step);
    finish(report);
  });
}

StepReport Sequence::attempt(const Step& step, const std::function<void(StepReport&)>& work) {
  StepReport report = report_on(step);
  stage_.progress.start(
      text("step ", &step - deck_.steps.data() + 1, " of ", deck_.steps.size(), ", ", step.name));
  try {
    stage_.ranks->together([&] { work(report); });
  } catch (const std::exception& error) {
    report.fail(error);
  }
  stage_.progress.finish();
  drop_datasets_after(step);
  lifetimes_.free_after(step, held_);
  return report;
}

/// Keeping only those that the next step reads hardly raises the peak of memory.
void Sequence::drop_datasets_after(const Step& step) {
  const auto wanted = &step == &deck_.steps.back() ? std::vector<DatasetSource>{}
                                                   : (&step + 1)->sources<DatasetSource>();
  std::erase_if(held_.datasets, [&](const auto& dataset) {
    return std::find(wanted.begin(), wanted.end(), dataset.first) == wanted.end();
  });
}

StepReport report_on(const Step& step) {
  return {step.name, text(step.op->name, step.is_backward() ? " backward" : "")};
}

StepReport skipped(const Step& step, const std::string& why) {
  StepReport report = report_on(step);
  report.status = Status::skipped;
  report.error = why;
  return report;
}

ExitCode try_deck(Context& context, const Deck& deck, const Measure& measure,
                  const std::function<void(const StepReport&)>& tell) {
  Deck unchecked = deck;
  for (Step& step : unchecked.steps) step.expect.clear();
  Progress progress;
  const Stage stage{context, std::make_shared<Ranks>(), progress};
  Sequence sequence(stage, unchecked);
  ExitCode code = ExitCode::ok;
  for (const Step& step : unchecked.steps) {
    const StepReport report = sequence.run(step, measure, [](StepReport& /*report*/) {});
    tell(report);
    code = std::max(code, report.exit_code);
  }
  return code;
}

}  // namespace strew::detail
