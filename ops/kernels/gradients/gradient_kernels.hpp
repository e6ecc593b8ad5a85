#pragma once

// The two generic kernels that the gradients are built from, each for CPU tasks and for teams:
// - `visit_members` calls an operation for every block of columns and every run or part of one;
// - `fold_lists` reduces every list in the fixed order (docs/reproducibility.md). It folds each run
//   with the same traversal, and then joins the partial results of the lists with several runs.
//
// gradient_problem.hpp explains members, points and lines.

#include "ops/kernels/gradients/lane_order.hpp"
#include "ops/kernels/group/runs.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/team/join_levels.hpp"

namespace strew::detail {

/// Adjacent columns of one line, which are processed together. In a team kernel it is one column.
struct ColumnBlock {
  static constexpr int64_t max_size = threshold::list_patch;

  GradientOffsets at;
  int64_t point;  ///< the number of its first point
  int64_t size;
};

STREW_INLINE ColumnBlock block_at(const GradientProblem& problem, int64_t point) {
  if (problem.lines.rank == 0) return {problem.columns.step * point, point, 1};
  const int64_t line = point / problem.columns.extent;
  return {
      problem.lines.locate(line) + problem.columns.step * (point - line * problem.columns.extent),
      point, 1};
}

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
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
    const int64_t places = merge_path_length(problem.groups);
    for_each_line(task_range(task, grain, places * problem.lines.size()), places,
                  [&](int64_t line, Range part) { visit(part, line); });
  }

  STREW_NO_INLINE void visit(Range places, int64_t line) const {
    const GradientOffsets at = problem.lines.locate(line);
    const int64_t width = problem.columns.extent;
    for_each_run(problem.groups, problem.own_items(), false, places,
                 [&](const ListRun& run) STREW_LAMBDA {
                   for (int64_t c = 0; c < width; c += ColumnBlock::max_size) {
                     op(problem, run,
                        ColumnBlock{at + problem.columns.step * c, line * width + c,
                                    min(ColumnBlock::max_size, width - c)});
                   }
                 });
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
void visit_runs_by_tasks(const Runtime& runtime, const char* label, const GradientProblem& problem,
                         const Op& op, const Choice& choice) {
  const int64_t places = merge_path_length(problem.groups);
  const int64_t grain = grain_on_merge_path(problem.groups, choice.grain);
  launch(runtime, label, divide_up(places * problem.lines.size(), grain),
         VisitRuns<Op>{problem, op, grain});
}

template <class Op>
void visit_members(Runtime& runtime, const char* label, const GradientProblem& problem,
                   const Op& op, const Choice& choice) {
  if (problem.is_empty()) return;
  if (!choice.by_teams) return visit_runs_by_tasks(runtime, label, problem, op, choice);
  const RunMap runs{with_window_map(runtime, problem.groups), problem.own_items()};
  const int64_t members = problem.groups.members;
  launch_one_per_lane(runtime, KernelFamily::gradient, label, "column of a member",
                      members * problem.points(),
                      VisitMemberPoints<Op>{problem, op, runs, LaneOrder(problem, members)});
}

/// Folds one run over a block of columns. `Fold` provides:
/// - the types `Acc`, for the result of one run, and `Partial`, for that of several;
/// - `identity` and `combine`;
/// - `start`, which loads the own values, `add`, which adds one member, and `finish`, which stores
///   the results of a whole list. Each of these handles a block of columns;
/// - optionally `add_by_vectors`, for a run on the host whose columns are adjacent in the source.
///   It adds all members for the first columns of the block, and returns how many columns that is;
/// - or, in the place of `add`, `add_run`, which adds all members of a run;
/// - for teams, `item_of`, which loads what `combine` takes of one member and one column.
template <class Fold>
struct FoldRun {
  using Partial = typename Fold::Partial;
  static constexpr bool has_add_run = requires { &Fold::add_run; };

  Fold fold;
  Partial* partials;  // [slot][point]

  STREW_INLINE void operator()(const GradientProblem& problem, const ListRun& run,
                               const ColumnBlock& block) const {
    if constexpr (has_add_run) {
      // A single result then stays in registers.
      if (block.size == 1) return fold_block<1>(problem, run, {block.at, block.point, 1});
    }
    fold_block<ColumnBlock::max_size>(problem, run, block);
  }

  template <std::size_t Columns>
  STREW_INLINE void fold_block(const GradientProblem& problem, const ListRun& run,
                               const ColumnBlock& block) const {
    typename Fold::Acc acc[Columns];
    assume(block.size > 0);
    if (problem.has_own && run.first_item == 0) {
      fold.start(problem, run, block, acc);
    } else {
      for (int64_t c = 0; c < block.size; ++c) acc[c] = Fold::identity();
    }
    if constexpr (has_add_run) {
      fold.add_run(problem, run, block, acc);
    } else {
      add_members(problem, run, block, acc);
    }
    if (run.is_whole_list()) return fold.finish(problem, run, block, acc);
    Partial* const slot = partials_of(problem, run, block);
    for (int64_t c = 0; c < block.size; ++c) slot[c] = static_cast<Partial>(acc[c]);
  }

  STREW_INLINE void add_members(const GradientProblem& problem, const ListRun& run,
                                const ColumnBlock& block, typename Fold::Acc* acc) const {
    ColumnBlock rest = block;
#if !STREW_DEVICE_PASS
    if constexpr (requires { fold.add_by_vectors(problem, run, block, acc); }) {
      if (block.size > 1 && problem.columns.step.src == 1) {
        const int64_t done = fold.add_by_vectors(problem, run, block, acc);
        if (done == block.size) return;
        rest = {block.at + problem.columns.step * done, block.point + done, block.size - done};
        acc += done;
      }
    }
#endif
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      fold.add(problem, run, rest, member, acc);
    }
  }

  [[nodiscard]] STREW_INLINE Partial* partials_of(const GradientProblem& problem,
                                                  const ListRun& run,
                                                  const ColumnBlock& block) const {
    return partials + slot_of(run) * problem.points() + block.point;
  }
};

/// On a CPU, the task that has a list's first run joins all of that list's partial results.
template <class Fold>
struct JoinRun : FoldRun<Fold> {
  using Partial = typename Fold::Partial;

  STREW_INLINE void operator()(const GradientProblem& problem, const ListRun& run,
                               const ColumnBlock& block) const {
    if (run.is_whole_list() || run.first_item > 0) return;
    Partial* const slots = this->partials_of(problem, run, block);
    join_partials(slots, run.length, problem.points(), {0, block.size},
                  [](const Partial& a, const Partial& b) { return Fold::combine(a, b); });
    this->fold.finish(problem, run, block, slots);
  }
};

/// The kernel for teams: a lane folds one point of one run. It loads several items before it
/// combines any, so that their latencies overlap.
template <class Fold>
struct FoldRunPoints {
  static constexpr int registers = threshold::most_lane_registers;
  static constexpr int depth = threshold::many_fold_depth;

  GradientProblem problem;
  FoldRun<Fold> op;
  RunMap runs;
  LaneOrder order;

  STREW_INLINE void operator()(int64_t item) const {
    const auto [number, point] = order.split(item);
    const ListRun run = runs[number];
    if (run.first_item >= run.length || run.all_members.size() == 0) return;
    const ColumnBlock block = block_at(problem, point);
    typename Fold::Acc acc = Fold::identity();
    if (problem.has_own && run.first_item == 0) op.fold.start(problem, run, block, &acc);
    for (int64_t first = run.members.first; first < run.members.last; first += depth) {
      decltype(op.fold.item_of(problem, run, block, first)) loaded[depth];
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d)
        loaded[d] = op.fold.item_of(problem, run, block, min(first + d, run.members.last - 1));
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (first + d < run.members.last) acc = Fold::combine(acc, loaded[d]);
      }
    }
    if (run.is_whole_list()) return op.fold.finish(problem, run, block, &acc);
    *op.partials_of(problem, run, block) = static_cast<typename Fold::Partial>(acc);
  }
};

/// Adapts a `Fold` to the interface that `join_by_levels` requires.
template <class Fold>
struct JoinPoint {
  using Partial = typename Fold::Partial;

  GradientProblem problem;
  Fold fold;

  STREW_INLINE static Partial combine(const Partial& a, const Partial& b) {
    return Fold::combine(a, b);
  }
  STREW_INLINE void finish(const ListRun& list, int64_t point, const Partial& result) const {
    fold.finish(problem, list, block_at(problem, point), &result);
  }
};

template <class Fold>
void fold_lists(Runtime& runtime, const char* label, const GradientProblem& problem,
                const Fold& fold, const Choice& choice) {
  if (problem.is_empty()) return;
  const bool may_be_long = problem.groups.may_have_group_of(run_length);
  const FoldRun<Fold> op{
      fold, runtime.workspace.take<typename Fold::Partial>(
                may_be_long ? partial_slot_count(problem.groups) * problem.points() : 0)};
  if (!choice.by_teams) {
    visit_runs_by_tasks(runtime, label, problem, op, choice);
    if (may_be_long)
      visit_runs_by_tasks(runtime, "strew::join_lists", problem, JoinRun<Fold>{op}, choice);
    return;
  }
  const RunMap runs = map_runs(runtime, problem.groups, problem.own_items());
  launch_one_per_lane(runtime, KernelFamily::gradient, label, "column of a run",
                      runs.size() * problem.points(),
                      FoldRunPoints<Fold>{problem, op, runs, LaneOrder(problem, runs.size())});
  join_by_levels(runtime, runs, op.partials, problem.points(), JoinPoint<Fold>{problem, fold});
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
  STREW_INLINE void add(const GradientProblem& problem, const ListRun& /*run*/,
                        const ColumnBlock& block, int64_t member, Acc* acc) const {
    const auto* const src = static_cast<const Value*>(problem.src);
    prefetch_member(problem, src, &GradientOffsets::src, block, member);
    const Value* const values = src + source_of(problem, member, block.at).src;
    const auto weight = weight_of(problem, widening, member);
    const int64_t step = problem.columns.step.src;
    const Fold fold = self();
    for (int64_t c = 0; c < block.size; ++c) {
      acc[c] = fold.combine(
          acc[c],
          fold.item(Widening::times(weight, fold.widening.widen(values[c * step])), member));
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
