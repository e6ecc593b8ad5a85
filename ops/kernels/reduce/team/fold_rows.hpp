#pragma once

// The team kernels for rows: a lane folds some columns of one run in its registers.

#include "ops/kernels/common/divider.hpp"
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

  /// A lane's part of a run.
  struct Part {
    int64_t columns[words];
    Acc acc[words][elements];
  };

  TeamFolder<R> folder;
  Divider<int64_t> lanes_per_run;
  Divider<int64_t> runs_per_slice;

  STREW_INLINE void operator()(int64_t item) const {
    const auto [unit, lane] = lanes_per_run.divide(item);
    const auto [slice, number] = runs_per_slice.divide(unit);
    ListRun run = folder.runs[number];
    if (!folder.visits(run)) return;
    if (R::keeps_last) run.members = {max(run.list.last - 1, run.list.first), run.list.last};
    const Offsets at = folder.problem.slices.locate(slice);
    Value* const row = folder.row_of(at, run.group);
    const InitialValue own = R::keeps_last ? InitialValue::zero : folder.own_of(run);

    Part part;
    start(part, lane, own, row);
    for (int64_t member = run.members.first; member < run.members.last; member += depth) {
      add(part, folder.source_of(at), member, static_cast<int>(run.members.last - member),
          own == InitialValue::none && member == run.members.first);
    }
    if (R::keeps_last || run.is_whole_list()) return finish(part, row, run.length);
    Acc* const partials = folder.partials_of(slice, run);
    for_each_element([&](int w, int e)
                         STREW_LAMBDA { partials[part.columns[w] + e] = part.acc[w][e]; });
  }

  template <class Visit>
  STREW_INLINE static void for_each_element(const Visit& visit) {
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      STREW_UNROLL_FULLY
      for (int e = 0; e < elements; ++e) visit(w, e);
    }
  }

  /// A word beyond the row repeats the lane's first, which spares every later step a branch.
  STREW_INLINE void start(Part& part, int64_t lane, InitialValue own, const Value* row) const {
    const Dim& columns = folder.problem.columns;
    Packed owned[words]{};
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      const int64_t column =
          mapping_of(Kernel, bytes_of<Value>).column(lane, w, lanes_per_run.divisor());
      part.columns[w] = w == 0 || column < columns.extent ? column : part.columns[0];
      if (own == InitialValue::self)
        owned[w] = Packed::load(row + part.columns[w] * columns.step.table);
    }
    for_each_element([&](int w, int e)
                         STREW_LAMBDA { part.acc[w][e] = folder.start(own, owned[w].values[e]); });
  }

  /// Combines up to `depth` of the `left` members from `member` on. All loads come first, so that
  /// they wait for the memory together.
  STREW_INLINE void add(Part& part, const Value* source, int64_t member, int left,
                        bool is_first) const {
    const ScatterProblem& problem = folder.problem;
    int64_t rows[depth];
    folder.runs.groups.order.read_each(member, 1, left, rows);
    Loaders<R, depth> loaders(folder.reducer, member, 1, left);
    Packed loaded[depth][words];
    STREW_UNROLL_FULLY
    for (int d = 0; d < depth; ++d) {
      const Value* const values = source + rows[d] * problem.list.step.dense;
      STREW_UNROLL_FULLY
      for (int w = 0; w < words; ++w) {
        loaded[d][w] = {};
        if (d < left)
          loaded[d][w] = Packed::load(values + part.columns[w] * problem.columns.step.dense);
      }
    }
    STREW_UNROLL_FULLY
    for (int d = 0; d < depth; ++d) {
      for_each_element([&](int w, int e) STREW_LAMBDA {
        const Acc sum =
            folder.add(part.acc[w][e], loaders.load(d, loaded[d][w].values[e]), is_first && d == 0);
        if (d < left) part.acc[w][e] = sum;
      });
    }
  }

  STREW_INLINE void finish(const Part& part, Value* row, int64_t length) const {
    Packed results[words];
    for_each_element([&](int w, int e) STREW_LAMBDA {
      results[w].values[e] = folder.reducer.finish(part.acc[w][e], length);
    });
    STREW_UNROLL_FULLY
    for (int w = 0; w < words; ++w) {
      results[w].store(row + part.columns[w] * folder.problem.columns.step.table);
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
