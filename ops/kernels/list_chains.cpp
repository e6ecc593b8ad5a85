// The chain rule through a fused operator: from the members' gradients to those of the weights
// and of the rows that were gathered.

#include "ops/kernels/derivatives.hpp"
#include "ops/kernels/regroup.hpp"

namespace strew::detail {
namespace {

/// A sum in the contract's order, of items that arrive one by one.
template <class Real>
class RunningSum {
 public:
  /// Adds term(0) to term(count - 1).
  template <class Term>
  STREW_INLINE void add(int64_t count, const Term& term) {
    for (int64_t i = 0; i < count;) {
      const int64_t end = lesser(count, i + run_length - length_ % run_length);
      Real run = run_;
      length_ += end - i;
      for (; i < end; ++i) run += term(i);
      run_ = run;
      if (length_ % run_length == 0) carry();
    }
  }

  [[nodiscard]] STREW_INLINE Real total() const {
    Real sum = run_;
    int level = 0;
    for (int64_t runs = length_ / run_length; runs > 0; runs /= run_length, ++level) {
      if (runs % run_length != 0) sum = upper_[level] + sum;
    }
    return sum;
  }

 private:
  STREW_INLINE void carry() {
    Real full = run_;
    run_ = RealSum<Real>::identity();
    for (int64_t runs = length_ / run_length, level = 0;; runs /= run_length, ++level) {
      full = runs % run_length == 1 ? full : upper_[level] + full;
      upper_[level] = full;
      if (runs % run_length != 0) return;
    }
  }

  Real run_ = RealSum<Real>::identity();
  Real upper_[sizeof(int64_t)];  // one for each byte of the length; set before it is read
  int64_t length_ = 0;
};

/// It runs over lists of one point, and walks the real points itself.
template <class Widening, class Rule>
struct WeightGradient {
  using Value = typename Widening::Value;
  using Real = typename Widening::Wide;

  ListWalk lines;
  BasicDim<ListOffsets> columns;
  const Summary<Real>* summaries;
  Value* out;
  int64_t out_step;

  STREW_INLINE void operator()(const Lists& lists, const ListRun& run,
                               const Patch& /*patch*/) const {
    const int64_t line_count = lines.size();
    const auto* const src = static_cast<const Value*>(lists.src);
    const ListOffsets row = destination_of(lists, run.group, {});
    const Patch ahead{{}, 0, lesser(columns.extent, Patch::max_size)};
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(lists, src, &ListOffsets::src, ahead, member);
      const ListOffsets origin = source_of(lists, member, row);
      RunningSum<Real> sum;
      for (int64_t line = 0; line < line_count; ++line) {
        const ListOffsets at = origin + lines.locate(line);
        const Shares<Widening, Rule> shares{
            static_cast<const Value*>(lists.grad) + at.grad,
            src + at.src,
            Rule::has_summary ? summaries + (run.group * line_count + line) * columns.extent
                              : nullptr,
            columns.step.grad,
            columns.step.src,
            weight_of(lists, Widening{}, member),
            divisor_of<Real>(lists.reduce, run.length, member == run.list.last - 1)};
        sum.add(columns.extent, [&](int64_t c) STREW_LAMBDA {
          return shares(c) * Widening::widen(shares.values[c * shares.value_step]);
        });
      }
      out[lists.groups.order[member] * out_step] = Widening::narrow(sum.total());
    }
  }
};

/// A lane takes one member, which is a whole row of work.
template <class Op>
struct VisitMembers {
  static constexpr int registers = threshold::more_lane_registers;

  Lists lists;
  Op op;

  STREW_INLINE void operator()(int64_t member) const {
    ListRun run = RunMap{lists.groups, lists.own_items()}.list_of(lists.groups.group_of(member));
    run.members = {member, member + 1};
    op(lists, run, Patch{});
  }
};

/// Its lists are those of the source rows, and its members positions in the forward lists.
template <class Widening, class Rule>
struct SumBySource {
  using Value = typename Widening::Value;
  using Acc = typename Widening::Wide;
  using Partial = Acc;

  Groups forward;
  Positions forward_group;  // of each position
  int64_t forward_own;
  int64_t grad_row_step;
  const void* summaries;

  STREW_INLINE static Acc identity() { return RealSum<Acc>::identity(); }
  STREW_INLINE static Acc combine(Acc a, Acc b) { return a + b; }

  STREW_INLINE static void start(const Lists& /*lists*/, const ListRun& /*run*/, const Patch& patch,
                                 Acc* acc) {
    for (int64_t c = 0; c < patch.size; ++c) acc[c] = 0;
  }

  STREW_INLINE void add(const Lists& lists, const ListRun& run, const Patch& patch, int64_t member,
                        Acc* acc) const {
    prefetch_list(lists, patch, member);
    const int64_t position = lists.groups.order[member];
    const int64_t group = forward_group[position];
    const Range list{forward.begin[group], forward.begin[group + 1]};
    const bool is_last = lists.reduce == Reduce::assign && forward.order[list.last - 1] == position;
    const Shares<Widening, Rule> shares{
        static_cast<const Value*>(lists.grad) + patch.at.grad + forward.key[group] * grad_row_step,
        static_cast<const Value*>(lists.src) + destination_of(lists, run.group, patch.at).src,
        summaries_of<Rule, Acc>(summaries, lists, group, patch.point),
        lists.columns.step.grad,
        lists.columns.step.src,
        weight_of(lists, Widening{}, member),
        divisor_of<Acc>(lists.reduce, list.size() + forward_own, is_last)};
    for (int64_t c = 0; c < patch.size; ++c) acc[c] += shares.weight * shares(c);
  }

  /// A member's group is fetched first, and what that leads to a little later.
  STREW_INLINE void prefetch_list(const Lists& lists, const Patch& patch, int64_t member) const {
    if (on_gpu) return;
    const auto position_ahead = [&](int64_t distance) {
      return lists.groups.order[lesser(member + distance, lists.groups.members - 1)];
    };
    prefetch(forward_group.address(position_ahead(2 * threshold::list_lookahead)));
    const int64_t group = forward_group[position_ahead(threshold::list_lookahead)];
    if constexpr (Rule::has_summary) {
      prefetch_bytes(summaries_of<Rule, Acc>(summaries, lists, group, patch.point),
                     patch.size * bytes_of<Summary<Acc>>);
    }
    if constexpr (!std::is_same_v<Rule, ExtremeRule>) {
      prefetch_bytes(static_cast<const Value*>(lists.grad) + patch.at.grad +
                         forward.key[group] * grad_row_step,
                     (lists.columns.step.grad == 1 ? patch.size : 1) * bytes_of<Value>);
    }
  }

  STREW_INLINE static void finish(const Lists& lists, const ListRun& run, const Patch& patch,
                                  const Acc* acc) {
    Value* const out =
        static_cast<Value*>(lists.src_out) + destination_of(lists, run.group, patch.at).src_out;
    const int64_t step = lists.columns.step.src_out;
    for (int64_t c = 0; c < patch.size; ++c) out[c * step] = Widening::narrow(acc[c]);
  }
};

}  // namespace

void write_weight_gradients(Runtime& runtime, const Lists& lists, const void* summaries, void* out,
                            int64_t step, const Choice& choice) {
  if (lists.is_empty()) return;
  Lists whole_rows = lists;
  whole_rows.lines = {};
  whole_rows.columns.extent = 1;
  with_rule(lists, [&](auto widening, auto rule) {
    using Op = WeightGradient<decltype(widening), decltype(rule)>;
    const Op op{lists.lines, lists.columns,
                static_cast<const Summary<typename Op::Real>*>(summaries),
                static_cast<typename Op::Value*>(out), step};
    const char* const label = "strew::weight_gradients";
    if constexpr (!on_gpu) {
      if (!choice.by_teams) return visit_runs_by_tasks(runtime, label, whole_rows, op, choice);
    }
    launch_lanes(runtime, KernelFamily::lists, label, "member", lists.groups.members,
                 VisitMembers<Op>{whole_rows, op});
  });
}

void sum_shares_by_source(Runtime& runtime, const Lists& lists, const void* summaries,
                          const Groups& by_source, int64_t positions, const Choice& choice) {
  const Positions forward_group = group_of_each_position(runtime, lists.groups, positions);
  Lists transposed = lists;
  transposed.groups = by_source;
  transposed.weights.order = by_source.order;
  transposed.keys = lists.sources;
  transposed.has_own = true;
  with_rule(lists, [&](auto widening, auto rule) {
    fold_lists(runtime, "strew::sum_by_source", transposed,
               SumBySource<decltype(widening), decltype(rule)>{
                   lists.groups, forward_group, lists.own_items(), lists.keys.dims[0].step.grad,
                   summaries},
               choice);
  });
}

}  // namespace strew::detail
