#pragma once

// What the kernels for gradients and winners share. They are built from `fold_lists`, and from
// `visit_members`, which calls an operation for every block of columns of every run or member.

#include "ops/kernels/fold/column_blocks.hpp"
#include "ops/kernels/gradients/gradient_problem.hpp"

namespace strew::detail {

using ColumnBlock = BlockOf<GradientOffsets>;

template <class Widening>
STREW_INLINE auto weight_of(const GradientProblem& problem, const Widening& widening,
                            int64_t member) {
  using Wide = typename Widening::Wide;
  if (problem.weights.data == nullptr) return Wide{1};
  return widening.widen(*problem.weights.of<typename Widening::Value>(member));
}

/// Prefetches this block of columns for the member `list_lookahead` after `member`. `base` is an
/// operand with the source's shape, and `operand` selects its offsets.
template <class T>
STREW_INLINE void prefetch_member(const GradientProblem& problem, const T* base,
                                  int64_t GradientOffsets::*operand, const ColumnBlock& block,
                                  int64_t member) {
  if (STREW_DEVICE_PASS || problem.sources.rank != 1) return;
  const int64_t row =
      problem.rows[min(member + threshold::list_lookahead, problem.groups.members - 1)];
  prefetch_bytes(base + block.at.*operand + row * problem.sources.dims[0].step.*operand,
                 (problem.columns.step.*operand == 1 ? block.size : 1) * bytes_of<T>);
}

/// The kernel for CPU tasks: calls op(problem, run, block) for every run and block of columns.
template <class Op>
struct VisitRuns {
  GradientProblem problem;
  Op op;

  STREW_FUNCTION void operator()(const RunRange& runs) const {
    for_each_block(problem, runs,
                   [&](const ListRun& run, const ColumnBlock& block, int64_t /*column*/)
                       STREW_LAMBDA { op(problem, run, block); });
  }
};

/// The kernel for teams: each lane takes one point of one member, however long the lists are.
template <class Op>
struct VisitMemberPoints {
  static constexpr int registers = threshold::more_lane_registers;

  GradientProblem problem;
  Op op;
  RunMap runs;
  LaneOrder order;

  STREW_INLINE void operator()(int64_t item) const {
    const auto [member, point] = order.split(item);
    op(problem, runs.member(member), block_at(problem, point));
  }
};

template <class Op>
void visit_members(Runtime& runtime, const char* label, const GradientProblem& problem,
                   const Op& op, const Choice& choice) {
  if (problem.is_empty()) return;
  if (!choice.by_teams)
    return visit_by_tasks(runtime, label, problem.lists(), choice.grain,
                          VisitRuns<Op>{problem, op});
  const RunMap runs{with_window_map(runtime, problem.groups), problem.own_items()};
  const int64_t members = problem.groups.members;
  launch_one_per_lane(runtime, KernelFamily::gradient, label, "column of a member",
                      members * problem.points(),
                      VisitMemberPoints<Op>{problem, op, runs, LaneOrder(problem, members)});
}

/// The offsets of a member's block of columns in `src` and `src_out`.
STREW_INLINE GradientOffsets source_of(const GradientProblem& problem, int64_t member,
                                       const GradientOffsets& block) {
  return block + problem.sources.locate(problem.rows[member]);
}

/// The offsets of a group's block of columns in `own`, `grad` and `own_out`.
STREW_INLINE GradientOffsets destination_of(const GradientProblem& problem, int64_t group,
                                            const GradientOffsets& block) {
  return block + problem.keys.locate(problem.groups.key[group]);
}

/// The rest of a block, after its first `done` columns.
STREW_INLINE ColumnBlock columns_after(const GradientProblem& problem, const ColumnBlock& block,
                                       int64_t done) {
  return {block.at + problem.columns.step * done, block.point + done, block.size - done};
}

/// A CRTP base that provides `start`, `add` and `item_of`. `Fold` defines item(value, member),
/// which turns one value into an accumulator. For an own value, `member` is -1.
template <class Fold, class Widening>
struct FoldOfValues {
  using Value = typename Widening::Value;
  Widening widening;

  template <class Acc>
  STREW_INLINE void start(const GradientProblem& problem, const ListRun& run,
                          const ColumnBlock& block, Acc* acc) const {
    const Value* const own =
        static_cast<const Value*>(problem.own) + destination_of(problem, run.group, block.at).own;
    const int64_t step = problem.columns.step.own;
    for (int64_t c = 0; c < block.size; ++c)
      acc[c] = self().item(widening.widen(own[c * step]), -1);
  }

  template <class Acc>
  STREW_INLINE void add(const GradientProblem& problem, const ListRun& run,
                        const ColumnBlock& block, Acc* acc) const {
    const auto* const src = static_cast<const Value*>(problem.src);
    const int64_t step = problem.columns.step.src;
    const Fold fold = self();
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(problem, src, &GradientOffsets::src, block, member);
      const Value* const values = src + source_of(problem, member, block.at).src;
      const auto weight = weight_of(problem, widening, member);
      for (int64_t c = 0; c < block.size; ++c) {
        acc[c] = fold.combine(
            acc[c],
            fold.item(Widening::times(weight, fold.widening.widen(values[c * step])), member));
      }
    }
  }

  [[nodiscard]] STREW_INLINE auto item_of(const GradientProblem& problem, const ListRun& /*run*/,
                                          const ColumnBlock& block, int64_t member) const {
    const Value value =
        static_cast<const Value*>(problem.src)[source_of(problem, member, block.at).src];
    return self().item(Widening::times(weight_of(problem, widening, member), widening.widen(value)),
                       member);
  }

 private:
  [[nodiscard]] STREW_INLINE const Fold& self() const { return static_cast<const Fold&>(*this); }
};

}  // namespace strew::detail
