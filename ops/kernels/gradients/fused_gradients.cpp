// The gradient of the table of a fused operator, which gathers rows, multiplies them by weights and
// reduces them. A row's gradient is the sum of weight times gradient (derivatives.hpp) over the
// members that read it: a reduction over the same index positions, grouped by source row instead of
// by destination. The members' gradients are computed where they are used, never stored.

#include "ops/kernels/exact/list_fold.hpp"
#include "ops/kernels/gradients/cpu/ties.hpp"
#include "ops/kernels/gradients/derivatives.hpp"
#include "ops/kernels/group/regroup.hpp"

namespace strew::detail {
namespace {

/// A `Fold` over the transposed problem, which has one group for each source row. For each member
/// it looks up the group that it had in the forward reduction, to get that list's gradient and
/// summary.
template <class Widening, class Rule>
struct SumBySource {
  using Value = typename Widening::Value;
  using Acc = typename Widening::Wide;
  using Partial = Acc;

  Groups forward;
  Positions forward_group;  // the forward group of each index position
  int64_t forward_own_items;
  int64_t grad_row_step;
  const void* summaries;

  STREW_INLINE static Acc identity() { return RealSum<Acc>::identity(); }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return a + b; }

  STREW_INLINE static void start(const GradientProblem& /*problem*/, const ListRun& /*run*/,
                                 const ColumnBlock& block, Acc* acc) {
    for (int64_t c = 0; c < block.size; ++c) acc[c] = 0;
  }

  struct Row {
    MemberGradients<Widening, Rule> gradients;

    STREW_INLINE Acc operator()(int64_t c) const { return gradients.weight * gradients(c); }
  };

  STREW_INLINE void add(const GradientProblem& problem, const ListRun& run,
                        const ColumnBlock& block, Acc* acc) const {
    int64_t done = 0;
#if !STREW_DEVICE_PASS
    if constexpr (std::is_same_v<Rule, ExtremeRule> && std::is_same_v<Value, Acc>)
      done = add_by_vectors(problem, run, block, acc);
#endif
    const ColumnBlock rest = columns_after(problem, block, done);
    for (int64_t member = run.members.first; rest.size > 0 && member < run.members.last; ++member) {
      const Row item = of(problem, run, rest, member);
      for (int64_t c = 0; c < rest.size; ++c) acc[done + c] += item(c);
    }
  }

  [[nodiscard]] STREW_INLINE Acc item_of(const GradientProblem& problem, const ListRun& run,
                                         const ColumnBlock& block, int64_t member) const {
    return of(problem, run, block, member)(0);
  }

  [[nodiscard]] STREW_INLINE Row of(const GradientProblem& problem, const ListRun& run,
                                    const ColumnBlock& block, int64_t member) const {
    prefetch_list(problem, block, member);
    const int64_t position = problem.groups.order[member];
    const int64_t group = forward_group[position];
    const Range list{forward.begin[group], forward.begin[group + 1]};
    const bool is_last =
        problem.reduce == Reduce::assign && forward.order[list.last - 1] == position;
    return {
        {static_cast<const Value*>(problem.grad) + block.at.grad +
             forward.key[group] * grad_row_step,
         static_cast<const Value*>(problem.src) + destination_of(problem, run.group, block.at).src,
         summaries_of<Rule, Acc>(summaries, problem, group, block.point), problem.columns.step.grad,
         problem.columns.step.src, weight_of(problem, Widening{}, member),
         divisor_of<Acc>(problem.reduce, list.size() + forward_own_items, is_last)}};
  }

  /// Returns how many columns it has taken.
  int64_t add_by_vectors(const GradientProblem& problem, const ListRun& run,
                         const ColumnBlock& block, Acc* acc) const {
    const int64_t size = tie_columns_of<Acc>(block.size, problem.columns.step.src);
    if (size == 0) return 0;
    const Acc* const row =
        static_cast<const Acc*>(problem.src) + destination_of(problem, run.group, block.at).src;
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_list(problem, block, member);
      const auto* const list = reinterpret_cast<const Acc*>(summaries_of<Rule, Acc>(
          summaries, problem, forward_group[problem.groups.order[member]], block.point));
      add_tied_gradients(acc, list, row, weight_of(problem, Widening{}, member), size);
    }
    return size;
  }

  /// Prefetches in two stages, since the lookup is indirect: the forward group of a member far
  /// ahead, and the summary and gradient of a nearer member, whose group has arrived by then.
  STREW_INLINE void prefetch_list(const GradientProblem& problem, const ColumnBlock& block,
                                  int64_t member) const {
    if (STREW_DEVICE_PASS) return;
    const auto position_ahead = [&](int64_t distance) {
      return problem.groups.order[min(member + distance, problem.groups.members - 1)];
    };
    prefetch(forward_group.address(position_ahead(2 * threshold::list_lookahead)));
    const int64_t group = forward_group[position_ahead(threshold::list_lookahead)];
    if constexpr (Rule::has_summary) {
      prefetch_bytes(summaries_of<Rule, Acc>(summaries, problem, group, block.point),
                     block.size * bytes_of<Summary<Acc>>);
    }
    if constexpr (!std::is_same_v<Rule, ExtremeRule>) {
      prefetch_bytes(static_cast<const Value*>(problem.grad) + block.at.grad +
                         forward.key[group] * grad_row_step,
                     (problem.columns.step.grad == 1 ? block.size : 1) * bytes_of<Value>);
    }
  }

  STREW_INLINE static ResultRow result_of(const GradientProblem& problem, int64_t group,
                                          const ColumnBlock& block) {
    return {destination_of(problem, group, block.at).src_out, problem.columns.step.src_out};
  }

  STREW_INLINE static void finish(const GradientProblem& problem, const ListRun& run,
                                  const ColumnBlock& block, const Acc* acc) {
    const ResultRow row = result_of(problem, run.group, block);
    Value* const out = static_cast<Value*>(problem.src_out) + row.first;
    for (int64_t c = 0; c < block.size; ++c) out[c * row.step] = Widening::narrow(acc[c]);
  }
};

}  // namespace

void sum_gradients_by_source(Runtime& runtime, const GradientProblem& problem,
                             const void* summaries, const Groups& by_source, int64_t positions,
                             const Choice& choice) {
  const Positions forward_group = group_of_each_position(runtime, problem.groups, positions);
  GradientProblem transposed = problem;
  transposed.groups = by_source;
  transposed.weights.order = by_source.order;
  transposed.keys = problem.sources;
  transposed.has_own = true;
  with_rule_and_order(problem, [&](auto widening, auto rule, auto is_exact) {
    const SumBySource<decltype(widening), decltype(rule)> sum{
        problem.groups, forward_group, problem.own_items(), problem.keys.dims[0].step.grad,
        summaries};
    if constexpr (decltype(is_exact)::value) {
      fold_exactly(runtime, transposed, sum, {{}, problem.src_out, problem.dtype, false, false},
                   choice);
    } else {
      fold_lists(runtime, "strew::sum_by_source", transposed, sum, choice);
    }
  });
}

}  // namespace strew::detail
