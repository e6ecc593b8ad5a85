#include "framework/batch/step/step_runner.hpp"

#include "framework/batch/operators/timing.hpp"
#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/loop.hpp"
#include "framework/batch/step/memory_guard.hpp"
#include "ops/core/text.hpp"
#include "ops/policy/chooser.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {
namespace {

/// Below this, it is not worth asking the system how much memory is free.
constexpr double small_step_bytes = 8 << 20;

/// The host memory that each of `rank_count` ranks needs for a step, apart from earlier results.
double bytes_needed(const DryRun& dry, int rank_count) {
  const double bytes = (dry.operands + dry.known_result_bytes()) / rank_count;
  const std::size_t tensors =
      dry.arguments.values.size() + dry.arguments.indices.size() + dry.results.size();
  return on_gpu ? bytes / static_cast<double>(tensors) : bytes;  // staged one at a time
}

StepSetup set_up(const RunContext& run_context, const Step& step, const TensorStore& store,
                 const KeptForRepeats* kept) {
  Ranks& ranks = *run_context.ranks;
  StepSetup setup{dry_run(step, store)};
  const DryRun& dry = setup.dry;
  if (ranks.size() > 1) setup.why_not_split = dry.why_not_split(step);
  const double held =
      on_gpu ? 0 : store.results.own_bytes() + (kept != nullptr ? kept->others_bytes : 0);
  const double most = dry.operands + dry.result_bytes + dry.scratch;
  const double budget = most > small_step_bytes || run_context.memory
                            ? memory_budget(ranks, held, run_context.memory)
                            : 2 * small_step_bytes;
  setup.keeps_operands = kept != nullptr && most <= budget / 2;  // the rest is for the other steps
  bool is_split = ranks.size() > 1 && setup.why_not_split.empty();
  if (!is_split || bytes_needed(dry, ranks.size()) > budget)
    setup.out_of_core = choose_out_of_core(step, dry, store, budget, setup.keeps_operands);
  if (is_split && setup.out_of_core && setup.out_of_core->bytes > budget) setup.out_of_core.reset();
  if (is_split && setup.out_of_core) {
    setup.why_not_split = "its operands do not fit in memory";
    is_split = false;
  }
  const double needed =
      setup.out_of_core ? setup.out_of_core->bytes : bytes_needed(dry, is_split ? ranks.size() : 1);
  refuse_what_cannot_fit(ranks, (is_split || ranks.is_first() ? needed : 0) + held,
                         run_context.memory);
  return setup;
}

ConstTensor load_operand(const RunContext& run_context, const OperandRequest& request,
                         Sharding sharding, TensorStore& store) {
  const Runtime& runtime = run_context.runtime();
  ShardedTensor sharded = evaluate({run_context.context, *run_context.ranks}, request.operand,
                                   store, sharding, request.literal_type);
  if (request.is_index && is_real_float(sharded.part.dtype())) {
    sharded = converted(runtime, *run_context.ranks, sharded, DType::int64);
    return runtime.in_memory(sharded.part, kernel_memory);
  }
  sharded.part = runtime.in_memory(sharded.part, kernel_memory);
  if (request.operand.is_plain_dataset())
    store.datasets[std::get<DatasetSource>(request.operand.source)] = sharded;
  return sharded.part;
}

bool changes_in_loop(const Operand& operand, const KeptForRepeats& kept) {
  const auto sources = operand.sources<ResultSource>();
  return std::any_of(sources.begin(), sources.end(), [&](const ResultSource& source) {
    return kept.changing->contains(source.name);
  });
}

/// Loads the step's operands into the kernels' memory. One that is left in its files is a meta
/// tensor.
Arguments load_arguments(const RunContext& run_context, const Step& step, const StepSetup& setup,
                         Sharding sharding, TensorStore& store, KeptForRepeats* kept) {
  const Arguments& dry = setup.dry.arguments;
  int fixed_indices = 0;
  int changing_indices = 0;
  Arguments arguments = collect_arguments(step, [&](const OperandRequest& request) {
    const std::string& key = request.key;
    if (setup.out_of_core && setup.out_of_core->left_in_files.contains(key))
      return request.is_index ? dry.indices.front()->values() : dry.values.at(key);
    const bool is_fixed = setup.keeps_operands && !changes_in_loop(request.operand, *kept);
    if (request.is_index || key == "mask") ++(is_fixed ? fixed_indices : changing_indices);
    if (is_fixed && kept->operands.contains(key)) return kept->operands.at(key);
    if (kept == nullptr) run_context.progress.doing("reading " + key);
    const bool is_replicated =
        sharding == Sharding::even && key == "src" && dry.values.at("src").rank() == 0;
    ConstTensor loaded =
        load_operand(run_context, request, is_replicated ? Sharding::replicated : sharding, store);
    if (is_fixed) kept->operands[key] = loaded;
    return loaded;
  });
  arguments.ranks = run_context.ranks;
  if (fixed_indices > 0 && changing_indices == 0 && !setup.out_of_core) {
    arguments.options.plan |= step.options.strategy == Strategy::automatic;
    arguments.kept_plan = &kept->plan;
  }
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
  std::vector<Tensor> results = prepared.results;
  if (prepared.finish) prepared.finish(results);
  return results;
}

std::vector<Tensor> call_out_of_core(const RunContext& run_context, const Step& step,
                                     const StepSetup& setup, Arguments arguments,
                                     const Measure& measure, const TensorStore& store,
                                     StepReport& report) {
  Context& context = run_context.context;
  Ranks alone;
  const PartialRead read{
      step, setup.out_of_core.value(), store, {context, alone}, run_context.progress};
  if (!read.plan.picked) {
    const auto prepare = [&](Context& /*context*/, const Arguments& given) {
      return streamed_reduction(read, given);
    };
    return call_operator(context, step, prepare, arguments, measure, report);
  }
  const std::string phrase = load_picked_rows(read, arguments, run_context.memory);
  auto results = call_operator(context, step, step.op->prepare, arguments, measure, report);
  report.reason += "; " + phrase;
  return results;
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
              TensorStore& store, StepReport& report, KeptForRepeats* kept) {
  if (step.times) return run_loop(run_context, step, measure, store, report);
  Ranks& ranks = *run_context.ranks;
  std::optional<StepSetup> own_setup;
  std::optional<StepSetup>& setup = kept != nullptr ? kept->setup : own_setup;
  if (!setup) setup = set_up(run_context, step, store, kept);
  const DryRun& dry = setup->dry;
  const std::string& obstacle = setup->why_not_split;
  const bool is_split = ranks.size() > 1 && obstacle.empty();
  const bool takes_part = is_split || ranks.is_first();
  const Sharding sharding = is_split ? Sharding::even : Sharding::first_rank;
  report.ranks = is_split ? ranks.size() : 1;
  ranks.check_for_failures();

  const Arguments arguments = load_arguments(run_context, step, *setup, sharding, store, kept);
  if (kept == nullptr) run_context.progress.doing("computing");
  ranks.check_for_failures();
  const auto& prepare = is_split ? step.op->split : step.op->prepare;
  std::vector<Tensor> parts;
  if (takes_part) {
    parts = setup->out_of_core
                ? call_out_of_core(run_context, step, *setup, arguments, measure, store, report)
                : call_operator(run_context.context, step, prepare, arguments, measure, report);
  }
  add_up(ranks, report);
  if (is_split) report.reason += text("; split over ", ranks.size(), " ranks");
  if (!obstacle.empty()) report.reason += "; whole on one rank: " + obstacle;

  for (std::size_t i = 0; i < step.results.size(); ++i) {
    ConstTensor whole = dry.results[i].whole;
    if (!is_split) {
      const ConstTensor made = takes_part ? parts[i] : whole;
      const DType dtype = ranks.of_first_rank(made.dtype());
      whole = meta_tensor(dtype, ranks.of_first_rank(made.shape()));
    }
    store.results.put(step.results[i],
                      {whole, sharding, takes_part ? parts[i] : meta_tensor(whole.dtype(), {0})});
  }
  report.shapes = dry.shapes(store.results.at(step.results.front()).whole.shape());
}

}  // namespace strew::detail
