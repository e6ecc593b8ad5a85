// The gradients of a fused operator, which gathers rows, multiplies them by weights and reduces
// them. The members' gradients (derivatives.hpp) are computed where they are used, never stored.
// - A weight's gradient is the dot product of its member's gradient and the gathered row.
// - A table row's gradient is the sum of weight times gradient over the members that read it. That
//   is a reduction over the same index positions, grouped by source row instead of by destination.

#include "ops/kernels/gradients/derivatives.hpp"
#include "ops/kernels/gradients/exact_fold.hpp"
#include "ops/kernels/group/regroup.hpp"

namespace strew::detail {
namespace {

/// A sum in the fixed order, whose terms are added over several calls.
template <class Real>
class RunningSum {
 public:
  /// Adds term(0) to term(count - 1).
  template <class Term>
  STREW_INLINE void add(int64_t count, const Term& term) {
    for (int64_t i = 0; i < count;) {
      const int64_t end = min(count, i + run_length - length_ % run_length);
      Real run = run_;
      length_ += end - i;
      for (; i < end; ++i) run += term(i);
      run_ = run;
      if (!fixed_order::starts_run(length_)) return;
      upper_.carry(run, length_);
      run_ = RealSum<Real>::identity();
    }
  }

  [[nodiscard]] STREW_INLINE Real total() const { return upper_.total(run_, length_); }

 private:
  Real run_ = RealSum<Real>::identity();
  int64_t length_ = 0;
  fixed_order::OpenRuns<RealSum<Real>, int64_t> upper_;
};

/// Computes one dot product for each member of a run. It is launched on a problem whose rows have a
/// single point, so that a row is not split, and loops over the true `lines` and `columns` itself.
template <class Widening, class Rule, bool IsExact>
struct WeightGradient {
  using Value = typename Widening::Value;
  using Real = typename Widening::Wide;

  GradientLoop lines;
  BasicDim<GradientOffsets> columns;
  const Summary<Real>* summaries;
  Value* out;
  int64_t out_step;

  STREW_INLINE void operator()(const GradientProblem& problem, const ListRun& run,
                               const ColumnBlock& /*block*/) const {
    const GradientOffsets row = destination_of(problem, run.group, {});
    const ColumnBlock ahead{{}, 0, min(columns.extent, ColumnBlock::max_size)};
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(problem, static_cast<const Value*>(problem.src), &GradientOffsets::src, ahead,
                      member);
      const GradientOffsets origin = source_of(problem, member, row);
      Real total = 0;
      if constexpr (IsExact) {
        total = exact_sum_of<Real>([&](auto& sum) STREW_LAMBDA {
          for_each_line_of(problem, run, member, origin, [&](const auto& term) STREW_LAMBDA {
            for (int64_t c = 0; c < columns.extent; ++c) sum.add(term(c));
          });
        });
      } else {
        RunningSum<Real> sum;
        for_each_line_of(problem, run, member, origin,
                         [&](const auto& term) STREW_LAMBDA { sum.add(columns.extent, term); });
        total = sum.total();
      }
      out[problem.groups.order[member] * out_step] = Widening::narrow(total);
    }
  }

  /// Calls visit(term) for each line of a member's row, where term(c) is the product in column c.
  template <class Visit>
  STREW_INLINE void for_each_line_of(const GradientProblem& problem, const ListRun& run,
                                     int64_t member, const GradientOffsets& origin,
                                     const Visit& visit) const {
    const int64_t line_count = lines.size();
    for (int64_t line = 0; line < line_count; ++line) {
      const GradientOffsets at = origin + lines.locate(line);
      const MemberGradients<Widening, Rule> member_gradients{
          static_cast<const Value*>(problem.grad) + at.grad,
          static_cast<const Value*>(problem.src) + at.src,
          Rule::has_summary ? summaries + (run.group * line_count + line) * columns.extent
                            : nullptr,
          columns.step.grad,
          columns.step.src,
          weight_of(problem, Widening{}, member),
          divisor_of<Real>(problem.reduce, run.length, member == run.all_members.last - 1)};
      visit([&](int64_t c) STREW_LAMBDA {
        return member_gradients(c) *
               Widening::widen(member_gradients.values[c * member_gradients.value_step]);
      });
    }
  }
};

/// The kernel for teams. A lane takes one member, not one run, since each needs a whole dot
/// product.
template <class Op>
struct VisitMembers {
  static constexpr int registers = threshold::more_lane_registers;

  GradientProblem problem;
  Op op;

  STREW_INLINE void operator()(int64_t member) const {
    ListRun run =
        RunMap{problem.groups, problem.own_items()}.list_of(problem.groups.group_of(member));
    run.members = {member, member + 1};
    op(problem, run, ColumnBlock{});
  }
};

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
                        const ColumnBlock& block, int64_t member, Acc* acc) const {
    const Row item = of(problem, run, block, member);
    for (int64_t c = 0; c < block.size; ++c) acc[c] += item(c);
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

#if !STREW_GPU_COMPILER
  STREW_INLINE int64_t add_by_vectors(
      const GradientProblem& problem, const ListRun& run, const ColumnBlock& block,
      Acc* acc) const requires std::is_same_v<Rule, ExtremeRule> && std::is_same_v<Value, Acc> {
    using V = Vector<Acc>;
    if (block.size < V::lanes) return 0;
    const int64_t size = block.size / V::lanes * V::lanes;
    const Acc* const row =
        static_cast<const Acc*>(problem.src) + destination_of(problem, run.group, block.at).src;
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_list(problem, block, member);
      const auto* const list = reinterpret_cast<const Acc*>(summaries_of<Rule, Acc>(
          summaries, problem, forward_group[problem.groups.order[member]], block.point));
      const Acc weight = weight_of(problem, Widening{}, member);
      for (int64_t c = 0; c < size; c += V::lanes) {
        const auto [results, parts] = V::load_pairs(list + 2 * c);
        const auto gradients = lanes_are_tied(weight * V::load(row + c), results) ? parts : Acc{0};
        V::store(acc + c, V::load(acc + c) + weight * gradients);
      }
    }
    return size;
  }
#endif

  /// Prefetches in two stages, since the lookup is indirect: the forward group of a member far
  /// ahead, and the summary and gradient of a nearer member, whose group has arrived by then.
  STREW_INLINE void prefetch_list(const GradientProblem& problem, const ColumnBlock& block,
                                  int64_t member) const {
    if (on_gpu) return;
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

  STREW_INLINE static void finish(const GradientProblem& problem, const ListRun& run,
                                  const ColumnBlock& block, const Acc* acc) {
    Value* const out =
        static_cast<Value*>(problem.src_out) + destination_of(problem, run.group, block.at).src_out;
    const int64_t step = problem.columns.step.src_out;
    for (int64_t c = 0; c < block.size; ++c) out[c * step] = Widening::narrow(acc[c]);
  }
};

/// Calls visit(widening, rule, is_exact), where the last is a constant too. A product has no exact
/// form.
template <class Visit>
void with_rule_and_order(const GradientProblem& problem, const Visit& visit) {
  with_rule(problem, [&](auto widening, auto rule) {
    if constexpr (!std::is_same_v<decltype(rule), ProductRule>) {
      if (problem.is_exact) return visit(widening, rule, std::true_type{});
    }
    visit(widening, rule, std::false_type{});
  });
}

}  // namespace

void write_weight_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            void* out, int64_t step, const Choice& choice) {
  if (problem.is_empty()) return;
  GradientProblem whole_rows = problem;
  whole_rows.lines = {};
  whole_rows.columns.extent = 1;
  with_rule_and_order(problem, [&](auto widening, auto rule, auto is_exact) {
    using Op = WeightGradient<decltype(widening), decltype(rule), decltype(is_exact)::value>;
    const Op op{problem.lines, problem.columns,
                static_cast<const Summary<typename Op::Real>*>(summaries),
                static_cast<typename Op::Value*>(out), step};
    const char* const label = "strew::weight_gradients";
    if constexpr (!on_gpu) {
      if (!choice.by_teams) return visit_runs_by_tasks(runtime, label, whole_rows, op, choice);
    }
    launch_one_per_lane(runtime, KernelFamily::gradient, label, "member", problem.groups.members,
                        VisitMembers<Op>{whole_rows, op});
  });
}

void sum_gradients_by_source(Runtime& runtime, const GradientProblem& problem,
                             const void* summaries, const Groups& by_source, int64_t positions,
                             const Choice& choice) {
  const Positions forward_group = group_of_each_position(runtime, problem.groups, positions);
  GradientProblem transposed = problem;
  transposed.groups = by_source;
  transposed.weights.order = by_source.order;
  transposed.keys = problem.sources;
  transposed.has_own = true;
  transposed.own = nullptr;
  transposed.own_out = problem.src_out;
  for (auto& dim : transposed.keys.dims) dim.step.own_out = dim.step.src_out;
  for (auto& dim : transposed.lines.dims) dim.step.own_out = dim.step.src_out;
  transposed.columns.step.own_out = problem.columns.step.src_out;
  with_rule_and_order(problem, [&](auto widening, auto rule, auto is_exact) {
    const SumBySource<decltype(widening), decltype(rule)> sum{
        problem.groups, forward_group, problem.own_items(), problem.keys.dims[0].step.grad,
        summaries};
    if constexpr (decltype(is_exact)::value) {
      fold_exactly(runtime, transposed, sum, {{}, problem.dtype, false}, choice);
    } else {
      fold_lists(runtime, "strew::sum_by_source", transposed, sum, choice);
    }
  });
}

}  // namespace strew::detail
