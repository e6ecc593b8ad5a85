#include "ops/core/text.hpp"
#include "ops/policy/strategies/rules.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

/// For a strategy that does not sort.
const StrategyRules& rules_of(Strategy strategy) {
  switch (strategy) {
    case Strategy::atomic: return atomic_rules;
    case Strategy::binned: return binned_rules;
    case Strategy::chunked: return chunked_rules;
    case Strategy::streamed: return streamed_rules;
    default: return direct_rules;
  }
}

/// The first strategy that has a reason to run, in order of preference.
Choice heuristic(Direction direction, const Workload& work) {
  if (direction == Direction::scatter && work.device.is_gpu) {
    if (const auto why = reason_for(Strategy::atomic, work); !why.empty())
      return {Strategy::atomic, why};
  } else if (direction == Direction::scatter) {
    if (const auto why = by_rows::reason_for_planned_groups(work); !why.empty())
      return {by_rows::choose(direction, work).strategy, why};
    for (const Strategy strategy :
         {Strategy::streamed, Strategy::chunked, Strategy::direct, Strategy::binned}) {
      if (const auto why = reason_for(strategy, work); !why.empty()) return {strategy, why};
    }
  }
  return by_rows::choose(direction, work);
}

bool is_built_for(const DeviceProfile& device, Strategy strategy) {
  if (device.is_gpu) return is_sorting_strategy(strategy) || strategy == Strategy::atomic;
  return !on_gpu || (strategy != Strategy::team && strategy != Strategy::atomic);
}

/// Whether its memory grows with the destination. In a sparse update, even trying such a strategy
/// while tuning could exhaust the memory.
bool copies_destination(Strategy strategy, const Features& f) {
  return strategy == Strategy::streamed || strategy == Strategy::chunked ||
         (strategy == Strategy::direct && !f.works_in_place) ||
         (strategy == Strategy::atomic && f.is_exact());
}

ProblemClass class_of(Direction direction, const Features& f) {
  ProblemClass problem(
      name_list("gather", "scatter", "lists")[static_cast<std::size_t>(direction)]);
  problem.add_exact("element", f.element_bytes)
      .add_log2("width", f.width)
      .add_log2("count", f.count);
  problem.add_log2("extent", f.extent).add_log2("slices", f.slices);
  problem.flag("strided", !f.contiguous_rows).flag("spaced", !f.packed_list);
  problem.flag("per-slice", f.index_per_slice).flag("sorted", f.looks_sorted);
  problem.flag("skewed", f.skew != Skew::none).flag("hot", f.skew == Skew::dominant);
  problem.flag("in-place", f.works_in_place).flag("runs", f.may_need_runs());
  problem.flag("planned", f.is_grouped())
      .flag("grouped", f.has_only_groups)
      .flag("any", f.has_atomic && f.order == Order::any)
      .flag("exact", f.is_exact());
  return problem;
}

}  // namespace

std::string_view why_illegal(Direction direction, Strategy strategy, const Features& f) {
  if (direction == Direction::gradient) {
    const bool is_general = strategy == Strategy::strided || strategy == Strategy::team;
    return is_general ? "" : "this gradient has only the strategies strided and team";
  }
  if (is_sorting_strategy(strategy)) return by_rows::why_illegal(direction, strategy, f);
  if (direction == Direction::gather) return "it is for scatters and gradients";
  if (f.has_only_groups)
    return "this call has only the strategies that sort: scalar, narrow, wide, strided and team";
  if (f.is_exact() && strategy != Strategy::chunked && strategy != Strategy::atomic)
    return "exact sums have only chunked, atomic and the strategies that sort";
  return rules_of(strategy).why_illegal(f);
}

std::string_view reason_for(Strategy strategy, const Workload& work) {
  if (!why_illegal(Direction::scatter, strategy, work.f).empty()) return {};
  return rules_of(strategy).preference(work);
}

Choice choose(Direction direction, const Features& features, const DeviceProfile& device,
              Strategy forced) {
  const Workload work{features, device};
  Choice choice{forced, "forced"};
  Knobs knobs;
  if (forced == Strategy::automatic) {
    knobs = Knobs(device, [&] { return class_of(direction, features); });
    choice = heuristic(direction, work);
    const auto is_legal = [&](int64_t number) {
      const auto strategy = static_cast<Strategy>(number);
      return why_illegal(direction, strategy, features).empty() && is_built_for(device, strategy) &&
             !(features.is_sparse() && copies_destination(strategy, features));
    };
    choice.strategy = static_cast<Strategy>(
        knobs.pick(Knob::strategy, static_cast<int64_t>(choice.strategy), is_legal));
    if (knobs.are_tuned()) choice.reason = tuned_reason;
  } else if (const auto why = why_illegal(direction, forced, features); !why.empty()) {
    throw ArgumentError(text("strategy ", name_of(forced), " is not legal here: ", why));
  } else if (!is_built_for(device, forced)) {
    // So that one program, or one deck, runs on every backend.
    choice = device.is_gpu
                 ? Choice{Strategy::team,
                          "the forced strategy is for CPUs, and this one gives the same bits"}
                 : Choice{Strategy::strided,
                          "the forced strategy is for GPUs, and this one gives the same bits"};
  }
  const bool sorts = is_sorting_strategy(choice.strategy);
  choice.by_teams = choice.strategy == Strategy::team || choice.strategy == Strategy::atomic ||
                    (device.is_gpu && sorts);
  if (sorts) {
    by_rows::size(direction, work, knobs, choice);
  } else {
    rules_of(choice.strategy).size(work, knobs, choice);
  }
  return choice;
}

}  // namespace strew::detail
