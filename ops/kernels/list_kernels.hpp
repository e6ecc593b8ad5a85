#pragma once

// The two kernels over `Lists`: visiting every run, and folding every list in the contract's order.

#include "ops/kernels/join_levels.hpp"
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

STREW_INLINE Patch patch_at(const Lists& lists, int64_t point) {
  const int64_t line = point / lists.columns.extent;
  return {lists.lines.locate(line) + lists.columns.step * (point - line * lists.columns.extent),
          point, 1};
}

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
                  [&](int64_t line, Range part) { visit(part, line); });
  }

  __attribute__((noinline)) KOKKOS_FUNCTION void visit(Range places, int64_t line) const {
    const ListOffsets at = lists.lines.locate(line);
    const int64_t width = lists.columns.extent;
    for_each_run(lists.groups, lists.own_items(), false, places,
                 [&](const ListRun& run) STREW_LAMBDA {
                   for (int64_t c = 0; c < width; c += Patch::max_size) {
                     op(lists, run,
                        Patch{at + lists.columns.step * c, line * width + c,
                              lesser(Patch::max_size, width - c)});
                   }
                 });
  }
};

/// The same by teams: a lane takes one point of one run.
template <class Op>
struct VisitRunPoints {
  static constexpr int registers = threshold::more_lane_registers;

  Lists lists;
  Op op;
  RunMap runs;
  Divider<int64_t> points;

  STREW_INLINE void operator()(int64_t item) const {
    const auto [number, point] = points.divide(item);
    const ListRun run = runs[number];
    if (run.item < run.length && run.list.size() > 0) op(lists, run, patch_at(lists, point));
  }
};

template <class Op>
void visit_runs_by_teams(const Runtime& runtime, const char* label, const Lists& lists,
                         const RunMap& runs, const Op& op) {
  launch_lanes(runtime, KernelFamily::lists, label, "column of a run", runs.size() * lists.points(),
               VisitRunPoints<Op>{lists, op, runs, Divider<int64_t>(lists.points())});
}

template <class Op>
void visit_runs_by_tasks(const Runtime& runtime, const char* label, const Lists& lists,
                         const Op& op, const Choice& choice) {
  const int64_t places = places_of(lists.groups);
  const int64_t grain = grain_in_places(lists.groups, choice.grain);
  launch(runtime, label, divide_up(places * lists.lines.size(), grain),
         VisitRuns<Op>{lists, op, grain});
}

template <class Op>
void visit_runs(Runtime& runtime, const char* label, const Lists& lists, const Op& op,
                const Choice& choice) {
  if (lists.is_empty()) return;
  if constexpr (!on_gpu) {
    if (!choice.by_teams) return visit_runs_by_tasks(runtime, label, lists, op, choice);
  }
  visit_runs_by_teams(runtime, label, lists, map_runs(runtime, lists.groups, lists.own_items()),
                      op);
}

/// A `Fold` has `identity`, `combine`, the types `Acc` for one run and `Partial` for several, and
/// these for the points of a patch: `start` loads the own values, `add` combines a member's, and
/// `finish` stores the results.
template <class Fold>
struct FoldRun {
  using Partial = typename Fold::Partial;

  Fold fold;
  Partial* partials;  // [slot][point]

  STREW_INLINE void operator()(const Lists& lists, const ListRun& run, const Patch& patch) const {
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
    Partial* const slot = partials_of(lists, run, patch);
    for (int64_t c = 0; c < patch.size; ++c) slot[c] = static_cast<Partial>(acc[c]);
  }

  [[nodiscard]] STREW_INLINE Partial* partials_of(const Lists& lists, const ListRun& run,
                                                  const Patch& patch) const {
    return partials + slot_of(run) * lists.points() + patch.point;
  }
};

/// A task joins all partial results of a list.
template <class Fold>
struct JoinRun : FoldRun<Fold> {
  using Partial = typename Fold::Partial;

  STREW_INLINE void operator()(const Lists& lists, const ListRun& run, const Patch& patch) const {
    if (run.is_whole_list() || run.item > 0) return;
    Partial* const slots = this->partials_of(lists, run, patch);
    join_partials(slots, run.length, lists.points(), {0, patch.size},
                  [](const Partial& a, const Partial& b) { return Fold::combine(a, b); });
    this->fold.finish(lists, run, patch, slots);
  }
};

/// For `join_by_levels`.
template <class Fold>
struct JoinPoint {
  using Partial = typename Fold::Partial;

  Lists lists;
  Fold fold;

  STREW_INLINE static Partial combine(const Partial& a, const Partial& b) {
    return Fold::combine(a, b);
  }
  STREW_INLINE void finish(const ListRun& list, int64_t point, const Partial& result) const {
    fold.finish(lists, list, patch_at(lists, point), &result);
  }
};

template <class Fold>
void fold_lists(Runtime& runtime, const char* label, const Lists& lists, const Fold& fold,
                const Choice& choice) {
  if (lists.is_empty()) return;
  const bool may_be_long = lists.groups.may_reach(run_length);
  const FoldRun<Fold> op{fold, runtime.workspace.take<typename Fold::Partial>(
                                   may_be_long ? slots_of(lists.groups) * lists.points() : 0)};
  if constexpr (!on_gpu) {
    if (!choice.by_teams) {
      visit_runs_by_tasks(runtime, label, lists, op, choice);
      if (may_be_long)
        visit_runs_by_tasks(runtime, "strew::join_lists", lists, JoinRun<Fold>{op}, choice);
      return;
    }
  }
  const RunMap runs = map_runs(runtime, lists.groups, lists.own_items());
  visit_runs_by_teams(runtime, label, lists, runs, op);
  join_by_levels(runtime, runs, op.partials, lists.points(), JoinPoint<Fold>{lists, fold});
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
