#pragma once

// The team kernel that folds runs of rows. A lane takes a few columns of one run, keeps their
// accumulators in registers, and adds the run's source rows in order. Adjacent lanes take adjacent
// columns, so that their loads coalesce. `mapping_of` says how many columns a lane takes.

#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/teams.hpp"
#include "ops/kernels/reduce/team/loaders.hpp"
#include "ops/kernels/reduce/team/team_folder.hpp"

namespace strew::detail {

/// Adjacent elements that are loaded and stored in one access.
template <class Value, int Count>
struct Pack {
  Value values[static_cast<unsigned>(Count)];

  STREW_INLINE static Pack load(const Value* from) {
    if constexpr (Count == 1) {
      return {{*from}};
    } else {
      const auto word = *reinterpret_cast<const Word<sizeof(Pack)>*>(from);
      return bits_as<Pack>(word);
    }
  }

  STREW_INLINE void store(Value* to) const {
    if constexpr (Count == 1) {
      *to = values[0];
    } else {
      *reinterpret_cast<Word<sizeof(Pack)>*>(to) = bits_as<Word<sizeof(Pack)>>(*this);
    }
  }
};

template <class R, FoldKernel Kernel>
struct FoldRows {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  static constexpr int elements = mapping_of(Kernel, bytes_of<Value>).word_elements;
  static constexpr int words = mapping_of(Kernel, bytes_of<Value>).words;
  static constexpr int depth = R::keeps_last ? 1 : mapping_of(Kernel, bytes_of<Value>).depth;
  static constexpr int registers = TeamFolder<R>::registers;
  using Packed = Pack<Value, elements>;

  /// The first column of each word that a lane holds, and the accumulators of their elements.
  struct LaneState {
    int64_t columns[words];
    Acc acc[words][elements];
  };

  TeamFolder<R> folder;
  Divider<int64_t> lanes_per_run;
  Divider<int64_t> runs_per_slice;

  STREW_INLINE void operator()(int64_t item) const {
    const auto [run_in_all_slices, lane] = lanes_per_run.divide(item);
    const auto [slice, number] = runs_per_slice.divide(run_in_all_slices);
    ListRun run = folder.runs[number];
    if (!folder.needs_fold(run)) return;
    // `assign` needs only the last member of the list.
    if (R::keeps_last)
      run.members = {max(run.all_members.last - 1, run.all_members.first), run.all_members.last};
    const Offsets at = folder.problem.slices.locate(slice);
    Value* const row = folder.row_of(at, run.group);
    const InitialValue own = R::keeps_last ? InitialValue::zero : folder.initial_value_of(run);

    LaneState state;
    start(state, lane, own, row);
    for (int64_t member = run.members.first; member < run.members.last; member += depth) {
      add(state, folder.source_of(at), member, static_cast<int>(run.members.last - member));
    }
    if (R::keeps_last || run.is_whole_list()) return finish(state, row, run.length);
    Acc* const partials = folder.partials_of(slice, run);
    for_each_element([&](int w, int e)
                         STREW_LAMBDA { partials[state.columns[w] + e] = state.acc[w][e]; });
  }

  template <class Visit>
  STREW_INLINE static void for_each_element(const Visit& visit) {
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      STREW_UNROLL_FULLY
      for (int e = 0; e < elements; ++e) visit(w, e);
    }
  }

  /// Picks the lane's columns and initialises their accumulators. A word that would lie past the
  /// end of the row duplicates the lane's first word, so that later steps need no bounds check.
  STREW_INLINE void start(LaneState& state, int64_t lane, InitialValue own,
                          const Value* row) const {
    const Dim& columns = folder.problem.columns;
    Packed own_values[words]{};
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      const int64_t column =
          mapping_of(Kernel, bytes_of<Value>).column(lane, w, lanes_per_run.divisor());
      state.columns[w] = w == 0 || column < columns.extent ? column : state.columns[0];
      if (own == InitialValue::self)
        own_values[w] = Packed::load(row + state.columns[w] * columns.step.table);
    }
    for_each_element([&](int w, int e) STREW_LAMBDA {
      state.acc[w][e] = folder.start(own, own_values[w].values[e]);
    });
  }

  /// Adds up to `depth` members, starting at `member`; `left` is how many remain in the run. All
  /// loads are issued before the first addition, so that their latencies overlap.
  STREW_INLINE void add(LaneState& state, const Value* source, int64_t member, int left) const {
    const ScatterProblem& problem = folder.problem;
    int64_t rows[depth];
    folder.runs.groups.order.read_each(member, 1, left, rows);
    MemberLoader<R, depth> loader(folder.reducer, member, 1, left);
    Packed loaded[depth][words];
    STREW_UNROLL_FULLY
    for (int d = 0; d < depth; ++d) {
      const Value* const values = source + rows[d] * problem.list.step.dense;
      STREW_UNROLL_FULLY
      for (int w = 0; w < words; ++w) {
        loaded[d][w] = {};
        if (d < left)
          loaded[d][w] = Packed::load(values + state.columns[w] * problem.columns.step.dense);
      }
    }
    STREW_UNROLL_FULLY
    for (int d = 0; d < depth; ++d) {
      for_each_element([&](int w, int e) STREW_LAMBDA {
        const Acc sum = R::combine(state.acc[w][e], loader.load(d, loaded[d][w].values[e]));
        if (d < left) state.acc[w][e] = sum;
      });
    }
  }

  STREW_INLINE void finish(const LaneState& state, Value* row, int64_t length) const {
    Packed results[words];
    for_each_element([&](int w, int e) STREW_LAMBDA {
      results[w].values[e] = folder.reducer.finish(state.acc[w][e], length);
    });
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      results[w].store(row + state.columns[w] * folder.problem.columns.step.table);
    }
  }
};

template <FoldKernel Kernel, class R>
void launch_row_fold(const Runtime& runtime, const char* label, const TeamFolder<R>& folder) {
  const RowMapping mapping = mapping_of(Kernel, bytes_of<typename R::Value>);
  const int64_t width = folder.problem.columns.extent;
  const int64_t runs = folder.problem.slices.size() * folder.runs.size();
  launch_teams(runtime, label, "part of a run",
               row_fold_geometry(mapping, runs, width, runtime.device),
               EachItem<FoldRows<R, Kernel>>{{folder, Divider<int64_t>(mapping.lanes(width)),
                                              Divider<int64_t>(folder.runs.size())}});
}

}  // namespace strew::detail
