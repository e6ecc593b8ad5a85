#include "framework/batch/step_runner.hpp"

#include "framework/batch/arguments.hpp"
#include "framework/batch/dry_run.hpp"
#include "framework/batch/timing.hpp"
#include "framework/core/capacity.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/chooser.hpp"
#include "framework/policy/tuning.hpp"

namespace strew::detail {
namespace {

/// Linux grants more memory than there is, and kills the process when it is used.
void refuse_what_cannot_fit(const DryRun& dry, const Held& held, int sharers) {
  static const auto limit = static_cast<double>(host_memory_limit());
  const double results = dry.has_guessed ? 0 : dry.result_bytes;
  double bytes = (dry.operands + results) / sharers;
  if constexpr (on_gpu) {  // the host has one tensor at a time
    bytes /= static_cast<double>(dry.arguments.values.size() + dry.arguments.indices.size() +
                                 dry.results.size());
  } else {
    for (const auto& result : held.results) bytes += bytes_spanned(result.second.part);
  }
  if (bytes > limit) {
    throw ResourceError(text("out of memory: the step needs at least ", size_text(bytes),
                             ", and this process may use ", size_text(limit)));
  }
}

/// In the kernels' memory.
Arguments load_arguments(const Stage& stage, const Step& step, const DryRun& dry, Spread spread,
                         Held& held) {
  const Runtime& runtime = stage.runtime();
  Arguments arguments = collect_arguments(step, [&](const OperandRequest& request) {
    stage.progress.doing("reading " + request.key);
    const bool is_shared = spread == Spread::even && request.key == "src" &&
                           dry.arguments.values.at("src").rank() == 0;
    Share share = evaluate(runtime, *stage.ranks, request.operand, held,
                           is_shared ? Spread::every : spread, request.literal_type);
    if (request.is_index && is_real_float(share.part.dtype())) {
      share = converted(runtime, *stage.ranks, share, DType::int64);
      return runtime.in_memory(share.part, kernel_memory);
    }
    share.part = runtime.in_memory(share.part, kernel_memory);
    const auto* const dataset = std::get_if<DatasetSource>(&request.operand.source);
    if (dataset != nullptr && request.operand.adjustments.empty()) held.datasets[*dataset] = share;
    return share.part;
  });
  arguments.ranks = stage.ranks;
  return arguments;
}

std::vector<Tensor> call_operator(Context& context, const Step& step,
                                  const Operator::Prepare& prepare, const Arguments& arguments,
                                  const Measure& measure, StepReport& report) {
  const Runtime& runtime = Runtime::of(context);
  const Prepared prepared = prepare(context, arguments);
  Tuning* const tuning = runtime.device.tuning;
  if (tuning != nullptr) tuning->uses = 0;
  report.seconds = measure(step, prepared);
  report.bytes_moved = runtime.decision.bytes_moved;
  report.strategy = runtime.decision.strategy;
  report.policy = runtime.decision.policy;
  report.reason = runtime.decision.reason;
  if (tuning != nullptr && tuning->uses > 0 && report.reason != tuned_reason)
    report.reason += "; tuned launches";
  if (prepared.is_planned) report.reason += "; planned";
  return prepared.results;
}

/// The slowest rank's time, and the bytes of all.
void add_up(Ranks& ranks, StepReport& report) {
  for (const double seconds : ranks.from_all(report.seconds.value_or(0)))
    report.seconds = std::max(seconds, report.seconds.value_or(0));
  for (const int64_t bytes : ranks.from_all(std::exchange(report.bytes_moved, 0)))
    report.bytes_moved += bytes;
}

}  // namespace

double median_time(const Context& context, const Prepared& prepared,
                   std::optional<int64_t> repeat) {
  const double first = time_once(context, prepared);
  if (!repeat) return first;
  std::vector<double> times(static_cast<std::size_t>(*repeat));
  for (double& time : times) time = time_once(context, prepared);
  return median(times);
}

void run_step(const Stage& stage, const Step& step, const Measure& measure, Held& held,
              StepReport& report) {
  Ranks& ranks = *stage.ranks;
  const DryRun dry = dry_run(step, held);
  const std::string obstacle = ranks.size() > 1 ? dry.obstacle_to_splitting(step) : "";
  const bool is_split = ranks.size() > 1 && obstacle.empty();
  const bool takes_part = is_split || ranks.is_first();
  const Spread spread = is_split ? Spread::even : Spread::first;
  report.ranks = is_split ? ranks.size() : 1;
  if (takes_part) refuse_what_cannot_fit(dry, held, report.ranks);
  ranks.meet();

  const Arguments arguments = load_arguments(stage, step, dry, spread, held);
  stage.progress.doing("computing");
  ranks.meet();
  const auto& prepare =
      is_split ? step.op->split : (step.is_backward() ? step.op->backward : step.op->forward);
  std::vector<Tensor> parts;
  if (takes_part) parts = call_operator(stage.context, step, prepare, arguments, measure, report);
  add_up(ranks, report);
  if (is_split) report.reason += text("; split over ", ranks.size(), " ranks");
  if (!obstacle.empty()) report.reason += "; whole on one rank: " + obstacle;

  for (std::size_t i = 0; i < step.results.size(); ++i) {
    ConstTensor whole = dry.results[i].whole;
    if (!is_split) {
      const ConstTensor made = takes_part ? parts[i] : whole;
      const DType dtype = ranks.from_all(made.dtype()).front();
      whole = stand_in(dtype, ranks.from_all(made.shape()).front());
    }
    held.results[step.results[i]] = {whole, spread,
                                     takes_part ? parts[i] : stand_in(whole.dtype(), {0})};
  }
  report.shapes = dry.shapes(held.results.at(step.results.front()).whole.shape());
}

}  // namespace strew::detail
