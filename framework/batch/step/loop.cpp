#include "framework/batch/step/loop.hpp"

#include "framework/batch/deck/step_options.hpp"
#include "framework/batch/operators/timing.hpp"
#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/memory_guard.hpp"
#include "framework/batch/step/sequence.hpp"

namespace strew::detail {
namespace {

/// What the body sees of the steps before the loop.
TensorStore store_for_body(const Step& loop, const TensorStore& store) {
  TensorStore inner;
  for (const ResultSource& source : loop.sources<ResultSource>())
    inner.results.put(source.name, store.results.at(source.name));
  return inner;
}

bool is_alike(const ConstTensor& a, const ConstTensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape();
}

template <class Work>
auto within(const Step& step, int64_t iteration, const Work& work) {
  const auto placed = [&](const char* message) {
    return text("'", step.name, "', in iteration ", iteration + 1, ": ", message);
  };
  return with_reworded_errors(placed, work);
}

/// A step of the body, and what it keeps between iterations.
struct BodyStep {
  const Step& step;
  std::set<std::string> changing;      ///< the results it reads that change in each iteration
  std::vector<ConstTensor> layouts{};  ///< their shapes and types when `kept` was filled
  KeptForRepeats kept{};

  /// Clears `kept` if an operand has changed its shape or type.
  void refresh(const TensorStore& store) {
    std::vector<ConstTensor> now;
    now.reserve(changing.size());
    for (const std::string& name : changing) now.push_back(store.results.at(name).whole);
    if (!std::equal(now.begin(), now.end(), layouts.begin(), layouts.end(), is_alike))
      kept = {.changing = &changing};
    layouts = std::move(now);
  }
};

std::vector<BodyStep> body_of(const Step& loop) {
  std::vector<BodyStep> body;
  std::set<std::string> changing{loop.name};
  for (const Step& step : loop.body) {
    BodyStep& added = body.emplace_back(BodyStep{step, {}});
    for (const ResultSource& source : step.sources<ResultSource>()) {
      if (changing.contains(source.name)) added.changing.insert(source.name);
    }
    if (!added.changing.empty()) changing.insert(step.results.begin(), step.results.end());
  }
  return body;
}

/// Where the loop starts. A resumed loop also gets its saved results back into `store`.
LoopPlace take_start(LoopPause* pause, TensorStore& store) {
  if (pause == nullptr || pause->starts.empty()) return {};
  LoopPlace start = std::move(pause->starts.back());
  pause->starts.pop_back();
  for (const auto& [name, result] : std::exchange(start.results, {}))
    store.results.put(name, result);
  return start;
}

void note_stop(LoopPause& pause, LoopPlace place, const Step& loop, const TensorStore& store) {
  place.results[loop.name] = store.results.at(loop.name);
  for (const Step& step : loop.body) {
    for (const std::string& name : step.results) {
      if (store.results.contains(name)) place.results[name] = store.results.at(name);
    }
  }
  pause.stops.push_back(std::move(place));
}

/// Returns the loop's result unless it is stopped. The report gets the total time and bytes.
ShardedTensor iterate(const RunContext& run_context, const Step& loop, const Measure& measure,
                      TensorStore store, StepReport& report) {
  const Measure once = [&](const Step& /*step*/, const Prepared& prepared) {
    return time_once(run_context.context, prepared);
  };
  std::vector<BodyStep> body = body_of(loop);
  const auto first_body = body_in_first_iteration(loop);
  double& seconds = report.seconds.emplace(0);
  double kept_bytes = 0;
  report.bytes_moved = 0;
  LoopPause* const pause = run_context.pause;
  const LoopPlace start = take_start(pause, store);
  for (int64_t iteration = start.iteration; iteration < *loop.times; ++iteration) {
    if (pause != nullptr && iteration > start.iteration && pause->is_asked())
      return note_stop(*pause, {iteration}, loop, store), ShardedTensor{};
    run_context.progress.doing(text("iteration ", iteration + 1, " of ", *loop.times));
    for (std::size_t at = iteration == start.iteration ? start.step : 0; at < body.size(); ++at) {
      BodyStep& part = body[at];
      if (iteration > 0 && part.changing.empty()) continue;
      kept_bytes -= part.kept.bytes();
      part.refresh(store);
      part.kept.others_bytes = kept_bytes;
      const Step& step = iteration == 0 && first_body ? (*first_body)[at] : part.step;
      const bool is_repeated = !part.changing.empty() && *loop.times > 1 &&
                               step.options.include_self == part.step.options.include_self;
      StepReport call = new_report(step);
      within(step, iteration, [&] {
        run_step(run_context, step, iteration == start.iteration ? measure : once, store, call,
                 is_repeated ? &part.kept : nullptr);
      });
      kept_bytes += part.kept.bytes();
      store.datasets.clear();
      seconds += call.seconds.value_or(0);
      report.bytes_moved += call.bytes_moved;
      report.ranks = std::max(report.ranks, call.ranks);
      if (run_context.has_stopped())
        return note_stop(*pause, {iteration, at}, loop, store), ShardedTensor{};
    }
    store.results.put(loop.name, store.results.at(loop.body.back().results.front()));
    for (const BodyStep& part : body) {
      for (std::size_t i = 0; !part.changing.empty() && i < part.step.results.size(); ++i)
        store.results.erase(part.step.results[i]);
    }
  }
  report.reason = text(*loop.times, *loop.times == 1 ? " iteration" : " iterations");
  for (const BodyStep& part : body) {
    if (part.kept.plan.has_value()) report.reason += text("; '", part.step.name, "' planned once");
  }
  return store.results.at(loop.name);
}

/// Reruns the loop for `repeat`. The result is already known, so a stop only shortens the timing.
void time_repeats(const RunContext& run_context, const Step& loop, const Measure& measure,
                  const TensorStore& store, StepReport& report) {
  std::vector<double> times;
  LoopPause* const pause = run_context.pause;
  while (std::ssize(times) < loop.repeat && (pause == nullptr || !pause->is_asked())) {
    StepReport repeated = report;
    iterate(run_context, loop, measure, store, repeated);
    if (run_context.has_stopped()) break;
    times.push_back(repeated.seconds.value_or(0));
  }
  if (pause != nullptr) pause->stops.clear();
  if (!times.empty()) report.seconds = median(times);
  if (std::ssize(times) < loop.repeat)
    report.reason += text("; stopped after ", times.size(), " repeats");
}

}  // namespace

DryRun dry_run_loop(const Step& loop, const TensorStore& store) {
  constexpr int64_t most_followed = 100;  // iterations checked while the shape keeps changing
  DryRun dry = dry_operands(loop, store);
  const bool has_input = dry.arguments.values.contains("input");
  const ConstTensor input = dry.arguments.values["input"];
  ShardedTensor value{.whole = meta_tensor(input.dtype(), input.shape()),
                      .is_guess = dry.follows_a_guess,
                      .is_type_a_guess = !has_input};
  TensorStore inner = store_for_body(loop, store);
  const double input_bytes = dry.operands;
  for (int64_t iteration = 0; iteration < *loop.times; ++iteration) {
    inner.results.put(loop.name, value);
    double bytes = std::max(input_bytes, bytes_spanned(value.whole));
    for (const Step& step : loop.body) {
      const DryRun part = within(step, iteration, [&] { return dry_run(step, inner); });
      for (std::size_t i = 0; i < step.results.size(); ++i)
        inner.results.put(step.results[i], part.results[i]);
      bytes += part.operands + part.result_bytes;
      dry.scratch = std::max(dry.scratch, part.scratch);
    }
    dry.operands = std::max(dry.operands, bytes);
    const ShardedTensor before =
        std::exchange(value, inner.results.at(loop.body.back().results.front()));
    if (is_alike(before.whole, value.whole)) break;
    if (iteration + 1 == most_followed && *loop.times > most_followed) {
      value.is_guess = true;
      break;
    }
  }
  dry.results = {value};
  return dry;
}

void run_loop(const RunContext& run_context, const Step& loop, const Measure& measure,
              TensorStore& store, StepReport& report) {
  refuse_what_cannot_fit(*run_context.ranks,
                         run_context.ranks->is_first() ? dry_operands(loop, store).operands : 0,
                         run_context.memory);
  TensorStore inner = store_for_body(loop, store);
  ShardedTensor input = with_operand_name("input", [&] {
    return evaluate({run_context.context, *run_context.ranks}, loop.values.at("input"), store,
                    Sharding::first_rank);
  });
  input.part = run_context.runtime().in_memory(input.part, kernel_memory);
  inner.results.put(loop.name, input);
  keep_freed_blocks();

  ShardedTensor result = iterate(run_context, loop, measure, inner, report);
  if (run_context.has_stopped()) return;
  if (loop.repeat) time_repeats(run_context, loop, measure, inner, report);
  report.strategy = "loop";
  report.policy = text(loop.body.size(), loop.body.size() == 1 ? " step" : " steps");
  report.shapes = shapes_text(input.whole, result.whole.shape());
  store.results.put(loop.name, result);
}

}  // namespace strew::detail
