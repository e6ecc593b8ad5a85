#pragma once

// Runs one `Fold` on tasks or on teams. It is for all but the plain reductions, which have kernels
// of their own for each shape of row. A `Fold` works on a block of columns of some problem that has
// `slices`, `columns` and `lists()`, and provides:
// - the types `Acc`, for the result of one run, and `Partial`, for that of several;
// - `identity` and `combine`;
// - `start`, which loads the own values, and `finish`, which stores the results of whole lists;
// - for tasks, `add`, which adds all members of a run;
// - for teams, `item_of`, which loads what `combine` takes of one member and one column.

#include "ops/kernels/fold/by_tasks.hpp"
#include "ops/kernels/fold/by_teams.hpp"
#include "ops/kernels/fold/lane_order.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// Adjacent columns of one slice, which are processed together. In a team kernel it is one column.
template <class Steps>
struct BlockOf {
  Steps at;
  int64_t point;  ///< the number of its first point
  int64_t size;
};

template <class AnyProblem>
STREW_INLINE auto block_at(const AnyProblem& problem, int64_t slice, Range columns) {
  return BlockOf<decltype(problem.columns.step)>{
      problem.slices.locate(slice) + problem.columns.step * columns.first,
      slice * problem.columns.extent + columns.first, columns.size()};
}

template <class AnyProblem>
STREW_INLINE auto block_at(const AnyProblem& problem, int64_t point) {
  const int64_t slice = problem.slices.rank == 0 ? 0 : point / problem.columns.extent;
  const int64_t column = point - slice * problem.columns.extent;
  return block_at(problem, slice, {column, column + 1});
}

/// Calls visit(run, block, its first column) for each run and block of columns.
template <class AnyProblem, class Visit>
STREW_INLINE void for_each_block(const AnyProblem& problem, const RunRange& runs,
                                 const Visit& visit) {
  const auto all = block_at(problem, runs.slice, runs.columns);
  runs.for_each([&](const ListRun& run) STREW_LAMBDA {
    for (int64_t c = 0; c < all.size; c += threshold::list_block) {
      visit(run,
            decltype(all){all.at + problem.columns.step * c, all.point + c,
                          min(threshold::list_block, all.size - c)},
            runs.columns.first + c);
    }
  });
}

/// The kernel for tasks, and the `Join` for both tasks and teams.
template <class AnyProblem, class Fold>
struct FoldBlocksOf {
  using Partial = typename Fold::Partial;

  AnyProblem problem;
  Fold fold;

  STREW_FUNCTION void operator()(const RunRange& runs) const {
    for_each_block(problem, runs,
                   [&](const ListRun& run, const auto& block, int64_t column) STREW_LAMBDA {
                     typename Fold::Acc acc[threshold::list_block];
                     assume(block.size > 0);
                     start(run, block, acc);
                     fold.add(problem, run, block, acc);
                     auto* const partials = runs.partials_of<Partial>(run);
                     if (partials == nullptr) return fold.finish(problem, run, block, acc);
                     for (int64_t c = 0; c < block.size; ++c)
                       partials[column + c] = static_cast<Partial>(acc[c]);
                   });
  }

  template <class Block>
  STREW_INLINE void start(const ListRun& run, const Block& block, typename Fold::Acc* acc) const {
    if (problem.own_items() > 0 && run.first_item == 0) return fold.start(problem, run, block, acc);
    for (int64_t c = 0; c < block.size; ++c) acc[c] = Fold::identity();
  }

  STREW_INLINE static Partial combine(const Partial& a, const Partial& b) {
    return Fold::combine(a, b);
  }
  STREW_INLINE void finish(const ListRun& list, int64_t slice, Range columns,
                           const Partial* results) const {
    fold.finish(problem, list, block_at(problem, slice, columns), results);
  }
};

/// The kernel for teams: a lane folds one point of one run. It loads several items before it
/// combines any, so that their latencies overlap.
template <class AnyProblem, class Fold>
struct FoldRunPoints {
  static constexpr int registers = threshold::most_lane_registers;
  static constexpr int depth = threshold::many_fold_depth;

  FoldBlocksOf<AnyProblem, Fold> op;
  RunMap runs;
  typename Fold::Partial* partials;
  LaneOrder order;

  STREW_INLINE void operator()(int64_t item) const {
    const AnyProblem& problem = op.problem;
    const auto [number, point] = order.split(item);
    const ListRun run = runs[number];
    if (run.first_item >= run.length || run.all_members.size() == 0) return;
    const auto block = block_at(problem, point);
    typename Fold::Acc acc = Fold::identity();
    op.start(run, block, &acc);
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
    partials[slot_of(run) * problem.points() + point] = static_cast<typename Fold::Partial>(acc);
  }
};

template <class AnyProblem, class Fold>
void fold_lists_by_teams(Runtime& runtime, const char* label, const AnyProblem& problem,
                         const Fold& fold) {
  const FoldBlocksOf<AnyProblem, Fold> op{problem, fold};
  fold_by_teams(
      runtime, problem.lists(), op, [&](const RunMap& runs, typename Fold::Partial* partials) {
        launch_one_per_lane(
            runtime, KernelFamily::gradient, label, "column of a run",
            runs.size() * problem.points(),
            FoldRunPoints<AnyProblem, Fold>{op, runs, partials, LaneOrder(problem, runs.size())});
      });
}

template <class AnyProblem, class Fold>
void fold_lists(Runtime& runtime, const char* label, const AnyProblem& problem, const Fold& fold,
                const Choice& choice) {
  if (choice.by_teams) return fold_lists_by_teams(runtime, label, problem, fold);
  fold_by_tasks(runtime, label, problem.lists(), choice.grain,
                FoldBlocksOf<AnyProblem, Fold>{problem, fold});
}

}  // namespace strew::detail
