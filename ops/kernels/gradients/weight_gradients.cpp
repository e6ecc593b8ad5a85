// The gradients of the weights of a fused operator. Each is the dot product of its member's
// gradient (derivatives.hpp) and the gathered row.

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/gradients/derivatives.hpp"

namespace strew::detail {
namespace {

/// Computes one dot product for each member of a run. It is launched on a problem whose rows have a
/// single point, so that a row is not split, and loops over the true `slices` and `columns` itself.
template <class Widening, class Rule, bool IsExact>
struct WeightGradient {
  using Value = typename Widening::Value;
  using Real = typename Widening::Wide;

  GradientLoop slices;
  BasicDim<GradientOffsets> columns;
  const Summary<Real>* summaries;
  Value* out;
  int64_t out_step;

  STREW_INLINE void operator()(const GradientProblem& problem, const ListRun& run,
                               const ColumnBlock& /*block*/) const {
    const GradientOffsets row = destination_of(problem, run.group, {});
    const ColumnBlock ahead{{}, 0, min(columns.extent, threshold::list_block)};
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(problem, static_cast<const Value*>(problem.src), &GradientOffsets::src, ahead,
                      member);
      const GradientOffsets origin = source_of(problem, member, row);
      write_sum(problem, member, [&](const auto& add) STREW_LAMBDA {
        for_each_slice_of(problem, run, member, origin,
                          [&](const auto& term) STREW_LAMBDA { add(columns.extent, term); });
      });
    }
  }

  /// give_terms(add) calls add(count, term) for each stretch of the member's terms, in order.
  template <class GiveTerms>
  STREW_INLINE void write_sum(const GradientProblem& problem, int64_t member,
                              const GiveTerms& give_terms) const {
    Real total = 0;
    if constexpr (IsExact) {
      total = exact_sum_of<Real>([&](auto& sum) STREW_LAMBDA {
        give_terms([&](int64_t count, const auto& term) STREW_LAMBDA {
          for (int64_t c = 0; c < count; ++c) sum.add(term(c));
        });
      });
    } else {
      fixed_order::RunningResult<RealSum<Real>> sum;
      give_terms([&](int64_t count, const auto& term) STREW_LAMBDA { sum.add(count, term); });
      total = sum.total();
    }
    out[problem.groups.order[member] * out_step] = Widening::narrow(total);
  }

  /// Calls visit(term) for each slice of a member's row, where term(c) is the product in column c.
  template <class Visit>
  STREW_INLINE void for_each_slice_of(const GradientProblem& problem, const ListRun& run,
                                      int64_t member, const GradientOffsets& origin,
                                      const Visit& visit) const {
    const int64_t slice_count = slices.size();
    for (int64_t slice = 0; slice < slice_count; ++slice) {
      const GradientOffsets at = origin + slices.locate(slice);
      const MemberGradients<Widening, Rule> member_gradients{
          static_cast<const Value*>(problem.grad) + at.grad,
          static_cast<const Value*>(problem.src) + at.src,
          Rule::has_summary ? summaries + (run.group * slice_count + slice) * columns.extent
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

/// The team kernel for wide, contiguous rows. The fixed order requires one lane to sum a row, but
/// `lanes_per_row` lanes load and multiply its columns, and pass the terms through scratch.
template <class Op>
struct StageDotProducts {
  using Real = typename Op::Real;
  static constexpr int registers = threshold::more_lane_registers;

  GradientProblem problem;
  Op op;
  RunMap runs;
  int rows_per_tile;
  int lanes_per_row;
  int points;

  /// Odd, to avoid shared-memory bank conflicts between lanes that read the same column.
  STREW_INLINE static int64_t pitch_for(int64_t terms) { return terms | 1; }

  STREW_INLINE void stage(const Lane& lane) const {
    const Range members = task_range(lane.tile, rows_per_tile, problem.groups.members);
    for (int row = lane.rank / lanes_per_row; row < members.size();
         row += lane.tiling.team_size / lanes_per_row) {
      const int64_t member = members.first + row;
      const ListRun run = runs.member(member);
      Real* terms = static_cast<Real*>(lane.scratch) + row * pitch_for(points);
      op.for_each_slice_of(
          problem, run, member, source_of(problem, member, destination_of(problem, run.group, {})),
          [&](const auto& term) STREW_LAMBDA {
            for (int c = lane.rank % lanes_per_row; c < op.columns.extent; c += lanes_per_row)
              terms[c] = term(c);
            terms += op.columns.extent;
          });
    }
  }

  STREW_INLINE void operator()(const Lane& lane) const {
    const Range members = task_range(lane.tile, rows_per_tile, problem.groups.members);
    if (lane.rank >= members.size()) return;
    const Real* const terms =
        static_cast<const Real*>(lane.scratch) + lane.rank * pitch_for(points);
    op.write_sum(problem, members.first + lane.rank, [&](const auto& add) STREW_LAMBDA {
      add(points, [&](int64_t c) STREW_LAMBDA { return terms[c]; });
    });
  }
};

/// `whole_rows` has one point for each row.
template <class Op>
void write_by_teams(Runtime& runtime, const char* label, const GradientProblem& whole_rows,
                    const Op& op) {
  using Staged = StageDotProducts<Op>;
  const RunMap runs{with_window_map(runtime, whole_rows.groups), whole_rows.own_items()};
  const int64_t members = runs.groups.members;
  const int64_t points = op.slices.size() * op.columns.extent;
  const int64_t row_bytes = Staged::pitch_for(points) * bytes_of<typename Op::Real>;
  // One lane per member is efficient for a short row, which fits in a memory sector, and in
  // LayoutLeft, where the loads of adjacent lanes coalesce.
  if (op.columns.step.src != 1 || op.columns.extent < threshold::staged_columns ||
      row_bytes > team_scratch_room(runtime.device)) {
    return launch_one_per_lane(
        runtime, KernelFamily::gradient, label, "member", members,
        VisitMemberPoints<Op>{whole_rows, op, runs, LaneOrder(whole_rows, members)});
  }
  const auto [geometry, rows_per_tile] = row_staging(members, row_bytes, runtime.device);
  // A lane takes a few columns, to amortise the cost of locating the row.
  const int64_t lanes =
      min(int64_t{1} << bits_for(divide_up(op.columns.extent, threshold::many_lane_columns)),
          runtime.device.warp);
  launch_teams(runtime, label, "lane that stages rows", geometry,
               Staged{whole_rows, op, runs, rows_per_tile, static_cast<int>(lanes),
                      static_cast<int>(points)});
}

}  // namespace

void write_weight_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            void* out, int64_t step, const Choice& choice) {
  if (problem.is_empty()) return;
  GradientProblem whole_rows = problem;
  whole_rows.slices = {};
  whole_rows.columns.extent = 1;
  with_rule_and_order(problem, [&](auto widening, auto rule, auto is_exact) {
    using Op = WeightGradient<decltype(widening), decltype(rule), decltype(is_exact)::value>;
    const Op op{problem.slices, problem.columns,
                static_cast<const Summary<typename Op::Real>*>(summaries),
                static_cast<typename Op::Value*>(out), step};
    const char* const label = "strew::weight_gradients";
    if (choice.by_teams) return write_by_teams(runtime, label, whole_rows, op);
    visit_by_tasks(runtime, label, whole_rows.lists(), choice.grain, VisitRuns<Op>{whole_rows, op});
  });
}

}  // namespace strew::detail
