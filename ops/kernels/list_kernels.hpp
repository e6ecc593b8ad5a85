#pragma once

// The two kernels over `Lists`: visiting every run, and folding every list in the contract's order.

#include "ops/kernels/launch.hpp"
#include "ops/kernels/lists.hpp"
#include "ops/kernels/runs.hpp"

namespace strew::detail {

/// Adjacent points of one line, which are handled together.
struct Patch {
  static constexpr int64_t max_size = on_gpu ? 1 : threshold::list_patch;

  ListOffsets at;
  int64_t point;  ///< the number of the first
  int64_t size;
};

template <class Widening>
STREW_INLINE auto weight_of(const Lists& lists, const Widening& widening, int64_t member) {
  using Wide = typename Widening::Wide;
  if (lists.weights.data == nullptr) return Wide{1};
  return widening.widen(*lists.weights.of<typename Widening::Value>(member));
}

/// Prefetches a patch of the operand `base`, in the source row of a member that comes soon.
template <class T>
STREW_INLINE void prefetch_member(const Lists& lists, const T* base, int64_t ListOffsets::*operand,
                                  const Patch& patch, int64_t member) {
  if (on_gpu || lists.sources.rank != 1) return;
  const int64_t row =
      lists.rows[lesser(member + threshold::list_lookahead, lists.groups.members - 1)];
  prefetch_bytes(base + patch.at.*operand + row * lists.sources.dims[0].step.*operand,
                 (lists.columns.step.*operand == 1 ? patch.size : 1) * bytes_of<T>);
}

/// Calls op(lists, run, patch) so as to cover each run at every point.
template <class Op>
struct VisitRuns {
  Lists lists;
  Op op;
  int64_t grain;

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    const int64_t places = places_of(lists.groups);
    for_each_line(task_range(task, grain, places * lists.lines.size()), places,
                  [&](int64_t line, Range part) {
                    visit(part, line, {0, lists.columns.extent});
                  });
  }

  [[nodiscard]] KOKKOS_FUNCTION int64_t lanes(int64_t /*task*/) const { return lists.points(); }

  KOKKOS_FUNCTION void operator()(int64_t task, int64_t point) const {
    const int64_t column = point % lists.columns.extent;
    visit(task_range(task, grain, places_of(lists.groups)), point / lists.columns.extent,
          {column, column + 1});
  }

  __attribute__((noinline)) KOKKOS_FUNCTION void visit(Range places, int64_t line,
                                                       Range columns) const {
    const ListOffsets at = lists.lines.locate(line);
    for_each_run(lists.groups, lists.has_own ? 1 : 0, false, places,
                 [&](const ListRun& run) STREW_LAMBDA {
                   for (int64_t c = columns.first; c < columns.last; c += Patch::max_size) {
                     op(lists, run,
                        Patch{at + lists.columns.step * c, line * lists.columns.extent + c,
                              lesser(Patch::max_size, columns.last - c)});
                   }
                 });
  }
};

template <class Op>
void visit_runs(const Runtime& runtime, const char* label, const Lists& lists, const Op& op,
                const Choice& choice) {
  const int64_t places = places_of(lists.groups);
  const int64_t grain = choice.grain * divide_up(places, greater(lists.groups.members, 1));
  if (lists.groups.members == 0 || lists.points() == 0) return;
  const VisitRuns<Op> kernel{lists, op, grain};
  if (choice.strategy == Strategy::team) {
    launch_teams(runtime, label, divide_up(places, grain), choice.team_size, kernel);
  } else {
    launch(runtime, label, divide_up(places * lists.lines.size(), grain), kernel);
  }
}

/// A `Fold` has `identity`, `combine`, the types `Acc` for one run and `Partial` for several, and
/// these for the points of a patch: `start` loads the own values, `add` combines a member's, and
/// `finish` stores the results.
template <class Fold>
struct FoldRun {
  using Partial = typename Fold::Partial;

  Fold fold;
  Partial* partials;  // [slot][point]
  bool joins;

  STREW_INLINE void operator()(const Lists& lists, const ListRun& run, const Patch& patch) const {
    if (!joins) return fold_run(lists, run, patch);
    if (run.is_whole_list() || run.item > 0) return;
    Partial* const slots = slot_of(lists, run, patch);
    join_partials(slots, run.length, lists.points(), {0, patch.size},
                  [](const Partial& a, const Partial& b) { return Fold::combine(a, b); });
    fold.finish(lists, run, patch, slots);
  }

  STREW_INLINE void fold_run(const Lists& lists, const ListRun& run, const Patch& patch) const {
    typename Fold::Acc acc[Patch::max_size];
    if (lists.has_own && run.item == 0) {
      fold.start(lists, run, patch, acc);
    } else {
      for (int64_t c = 0; c < patch.size; ++c) acc[c] = Fold::identity();
    }
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      fold.add(lists, run, patch, member, acc);
    }
    if (run.is_whole_list()) return fold.finish(lists, run, patch, acc);
    Partial* const slot = slot_of(lists, run, patch);
    for (int64_t c = 0; c < patch.size; ++c) slot[c] = static_cast<Partial>(acc[c]);
  }

  [[nodiscard]] STREW_INLINE Partial* slot_of(const Lists& lists, const ListRun& run,
                                              const Patch& patch) const {
    return partials + (first_slot(run.list.first) + run.item / run_length) * lists.points() +
           patch.point;
  }
};

template <class Fold>
void fold_lists(Runtime& runtime, const char* label, const Lists& lists, const Fold& fold,
                const Choice& choice) {
  const bool may_be_long = lists.groups.may_reach(run_length);
  auto* const partials = runtime.workspace.take<typename Fold::Partial>(
      may_be_long ? slots_of(lists.groups) * lists.points() : 0);
  visit_runs(runtime, label, lists, FoldRun<Fold>{fold, partials, false}, choice);
  if (may_be_long)
    visit_runs(runtime, "strew::join_lists", lists, FoldRun<Fold>{fold, partials, true}, choice);
}

/// Where a patch of a member is in the operands of the source.
STREW_INLINE ListOffsets source_of(const Lists& lists, int64_t member, const ListOffsets& patch) {
  return patch + lists.sources.locate(lists.rows[member]);
}

/// Where a patch of a group's lists is in the operands of the destination.
STREW_INLINE ListOffsets destination_of(const Lists& lists, int64_t group,
                                        const ListOffsets& patch) {
  return patch + lists.keys.locate(lists.groups.key[group]);
}

/// `start` and `add` for a fold that makes an accumulator of each value: item(value, member). An
/// own value is member -1.
template <class Fold, class Widening>
struct FoldOfValues {
  using Value = typename Widening::Value;
  Widening widening;

  template <class Acc>
  STREW_INLINE void start(const Lists& lists, const ListRun& run, const Patch& patch,
                          Acc* acc) const {
    const Value* const own =
        static_cast<const Value*>(lists.own) + destination_of(lists, run.group, patch.at).own;
    const int64_t step = lists.columns.step.own;
    for (int64_t c = 0; c < patch.size; ++c)
      acc[c] = self().item(widening.widen(own[c * step]), -1);
  }

  template <class Acc>
  STREW_INLINE void add(const Lists& lists, const ListRun& /*run*/, const Patch& patch,
                        int64_t member, Acc* acc) const {
    const auto* const src = static_cast<const Value*>(lists.src);
    prefetch_member(lists, src, &ListOffsets::src, patch, member);
    const Value* const values = src + source_of(lists, member, patch.at).src;
    const auto weight = weight_of(lists, widening, member);
    const int64_t step = lists.columns.step.src;
    const Fold fold = self();
    for (int64_t c = 0; c < patch.size; ++c) {
      acc[c] = fold.combine(
          acc[c],
          fold.item(Widening::times(weight, fold.widening.widen(values[c * step])), member));
    }
  }

 private:
  [[nodiscard]] STREW_INLINE const Fold& self() const { return static_cast<const Fold&>(*this); }
};

}  // namespace strew::detail
