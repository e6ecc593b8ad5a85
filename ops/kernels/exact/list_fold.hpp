#pragma once

// Exact sums of grouped lists. `fold_lists` forms compensated sums, and a second kernel adds the
// few lists whose rounding these leave unresolved once more, as long sums.

#include "ops/core/copy.hpp"
#include "ops/kernels/exact/list_results.hpp"
#include "ops/kernels/fold/column_blocks.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {

/// A `Fold`. `Items::of(problem, run, block, member)` returns a function from a column of the block
/// to that member's item, and `Items::result_of(problem, group, block)` a `ResultRow`.
template <class Items>
struct ExactFold {
  using Acc = CompensatedSum;
  using Partial = CompensatedSum;

  Items items;
  ExactResults results;

  STREW_INLINE static Acc identity() { return Acc::empty(); }
  template <class SumOrItem>
  STREW_INLINE static Acc combine(Acc a, const SumOrItem& b) {
    a.add(b);
    return a;
  }

  template <class AnyProblem, class Block>
  STREW_INLINE void start(const AnyProblem& problem, const ListRun& run, const Block& block,
                          Acc* acc) const {
    const ResultRow row = items.result_of(problem, run.group, block);
    for (int64_t c = 0; c < block.size; ++c)
      acc[c] = Acc::of(results.own_value(row.first + c * row.step));
  }

  template <class AnyProblem, class Block>
  [[nodiscard]] STREW_INLINE auto item_of(const AnyProblem& problem, const ListRun& run,
                                          const Block& block, int64_t member) const {
    return items.of(problem, run, block, member)(0);
  }

  template <class AnyProblem, class Block>
  STREW_INLINE void finish(const AnyProblem& problem, const ListRun& run, const Block& block,
                           const Acc* acc) const {
    results.store_row(items.result_of(problem, run.group, block), run,
                      run.group * problem.points() + block.point, block.size, acc);
  }

  /// Uses a structure of arrays, so that the loop over columns vectorises.
  template <class AnyProblem, class Block>
  STREW_INLINE void add(const AnyProblem& problem, const ListRun& run, const Block& block,
                        Acc* acc) const {
    double high[threshold::list_block];
    double low[threshold::list_block];
    double lost[threshold::list_block];
    const auto keep = [&](int64_t c, const Acc& sum) STREW_LAMBDA {
      high[c] = sum.high;
      low[c] = sum.low;
      lost[c] = sum.lost;
    };
    for (int64_t c = 0; c < block.size; ++c) keep(c, acc[c]);
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      const auto item = items.of(problem, run, block, member);
      for (int64_t c = 0; c < block.size; ++c)
        keep(c, combine({high[c], low[c], lost[c]}, item(c)));
    }
    for (int64_t c = 0; c < block.size; ++c) acc[c] = {high[c], low[c], lost[c]};
  }
};

template <class AnyProblem, class Items>
struct ResolveRounding {
  AnyProblem problem;
  ExactFold<Items> fold;

  STREW_INLINE void operator()(Range lists) const {
    std::uint8_t any = 0;
    for (int64_t i = lists.first; i < lists.last; ++i) any |= fold.results.is_unresolved[i];
    for (int64_t i = lists.first; unlikely(any != 0) && i < lists.last; ++i) {
      if (fold.results.is_unresolved[i] != 0) resolve(i / problem.points(), i % problem.points());
    }
  }

  STREW_FUNCTION void resolve(int64_t group, int64_t point) const {
    const ListRun list = whole_list(problem.groups, group, problem.own_items());
    const auto block = block_at(problem, point);
    const int64_t at = fold.items.result_of(problem, group, block).first;
    LongSum<double> sum;
    if (problem.own_items() > 0) sum.add(fold.results.own_value(at));
    for (int64_t member = list.all_members.first; member < list.all_members.last; ++member)
      sum.add(fold.item_of(problem, list, block, member));
    fold.results.store(at, list, sum);
  }
};

template <class AnyProblem, class Items>
void fold_exactly(Runtime& runtime, const AnyProblem& problem, const Items& items,
                  ExactResults results, const Choice& choice) {
  if (problem.lists().are_none()) return;
  const int64_t lists = problem.groups.count * problem.points();
  results.is_unresolved = runtime.workspace.take<std::uint8_t>(lists);
  fill_with_zeros(runtime, {results.is_unresolved, DType::uint8, {lists}, {1}, runtime.memory()});
  const ExactFold<Items> fold{items, results};
  const char* const label = "strew::sum_exactly";
  if constexpr (requires { requires Items::fill_vectors; }) {
    choice.by_teams ? fold_lists_by_teams(runtime, label, problem, fold)
                    : sum_by_vectors(runtime, label, problem, results, choice.grain);
  } else {
    fold_lists(runtime, label, problem, fold, choice);
  }
  launch_items(runtime, "strew::resolve_rounding", lists,
               ResolveRounding<AnyProblem, Items>{problem, fold},
               divide_up(problem.groups.members, problem.groups.count));
}

}  // namespace strew::detail
