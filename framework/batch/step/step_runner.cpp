#include "framework/batch/step/step_runner.hpp"

#include "framework/batch/operators/timing.hpp"
#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/dry_run.hpp"
#include "framework/batch/step/memory_guard.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/chooser.hpp"
#include "framework/policy/tuning.hpp"

namespace strew::detail {
namespace {

/// The host memory that each of `rank_count` ranks needs for a step, apart from earlier results.
double bytes_needed(const DryRun& dry, int rank_count) {
  const double bytes = (dry.operands + (dry.assumed_max_count ? 0 : dry.result_bytes)) / rank_count;
  const std::size_t tensors =
      dry.arguments.values.size() + dry.arguments.indices.size() + dry.results.size();
  return on_gpu ? bytes / static_cast<double>(tensors) : bytes;  // the host has one at a time
}

/// Loads the step's operands into the kernels' memory.
Arguments load_arguments(const RunContext& run_context, const Step& step, const DryRun& dry,
                         Sharding sharding, TensorStore& store, StepReport& report) {
  const Runtime& runtime = run_context.runtime();
  Arguments arguments = collect_arguments(step, [&](const OperandRequest& request) {
    run_context.progress.doing("reading " + request.key);
    const bool is_replicated = sharding == Sharding::even && request.key == "src" &&
                               dry.arguments.values.at("src").rank() == 0;
    ShardedTensor sharded = evaluate(run_context.context, *run_context.ranks, request.operand,
                                     store, is_replicated ? Sharding::replicated : sharding,
                                     report.warnings, request.literal_type);
    if (request.is_index && is_real_float(sharded.part.dtype())) {
      sharded = converted(runtime, *run_context.ranks, sharded, DType::int64);
      return runtime.in_memory(sharded.part, kernel_memory);
    }
    sharded.part = runtime.in_memory(sharded.part, kernel_memory);
    const auto* const dataset = std::get_if<DatasetSource>(&request.operand.source);
    if (dataset != nullptr && request.operand.adjustments.empty())
      store.datasets[*dataset] = sharded;
    return sharded.part;
  });
  arguments.ranks = run_context.ranks;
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
  report.reason = runtime.decision.whole_reason();
  if (tuning != nullptr && tuning->uses > 0 && report.reason != tuned_reason)
    report.reason += "; tuned launches";
  if (prepared.is_planned) report.reason += "; planned";
  return prepared.results;
}

/// Gives the report the slowest rank's time, and the bytes moved by all ranks.
void add_up(Ranks& ranks, StepReport& report) {
  for (const double seconds : ranks.allgather(report.seconds.value_or(0)))
    report.seconds = std::max(seconds, report.seconds.value_or(0));
  for (const int64_t bytes : ranks.allgather(std::exchange(report.bytes_moved, 0)))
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

void run_step(const RunContext& run_context, const Step& step, const Measure& measure,
              TensorStore& store, StepReport& report) {
  Ranks& ranks = *run_context.ranks;
  const DryRun dry = dry_run(step, store);
  const std::string obstacle = ranks.size() > 1 ? dry.why_not_split(step) : "";
  const bool is_split = ranks.size() > 1 && obstacle.empty();
  const bool takes_part = is_split || ranks.is_first();
  const Sharding sharding = is_split ? Sharding::even : Sharding::first_rank;
  report.ranks = is_split ? ranks.size() : 1;
  refuse_what_cannot_fit(ranks, (takes_part ? bytes_needed(dry, report.ranks) : 0) +
                                    (on_gpu ? 0 : store.results.own_bytes()));
  ranks.check_for_failures();

  const Arguments arguments = load_arguments(run_context, step, dry, sharding, store, report);
  run_context.progress.doing("computing");
  ranks.check_for_failures();
  const auto& prepare =
      is_split ? step.op->split : (step.is_backward() ? step.op->backward : step.op->forward);
  std::vector<Tensor> parts;
  if (takes_part)
    parts = call_operator(run_context.context, step, prepare, arguments, measure, report);
  add_up(ranks, report);
  if (is_split) report.reason += text("; split over ", ranks.size(), " ranks");
  if (!obstacle.empty()) report.reason += "; whole on one rank: " + obstacle;

  for (std::size_t i = 0; i < step.results.size(); ++i) {
    ConstTensor whole = dry.results[i].whole;
    if (!is_split) {
      const ConstTensor made = takes_part ? parts[i] : whole;
      const DType dtype = ranks.allgather(made.dtype()).front();
      whole = meta_tensor(dtype, ranks.allgather(made.shape()).front());
    }
    store.results.put(step.results[i],
                      {whole, sharding, takes_part ? parts[i] : meta_tensor(whole.dtype(), {0})});
  }
  report.shapes = dry.shapes(store.results.at(step.results.front()).whole.shape());
}

}  // namespace strew::detail
