// Exact sums of groups of float32 or float64 on a CPU. The lanes of a vector take the columns of a
// row or, in a list of adjacent scalars, its members.

#include "ops/kernels/exact/cpu/wide_sum.hpp"
#include "ops/kernels/exact/list_results.hpp"
#include "ops/kernels/fold/by_tasks.hpp"

namespace strew::detail {
namespace {

template <class Real>
struct SumByVectors {
  using Partial = CompensatedSum;
  static constexpr hn::Rebind<Real, decltype(wide_doubles)> reals{};

  const GroupedProblem& problem;
  const ExactResults& results;
  /// Results have the items' type, and are rounded here.
  bool is_plain = results.dtype == problem.dtype && results.overflowed == nullptr &&
                  results.contributions == nullptr;

  static Partial combine(Partial a, const Partial& b) {
    a.add(b);
    return a;
  }

  STREW_NO_INLINE void finish(const ListRun& list, int64_t slice, Range columns,
                              const Partial* sums) const {
    const int64_t step = problem.columns.step.table;
    const int64_t row = problem.slices.locate(slice).table +
                        problem.groups.key[list.group] * problem.key_stride + columns.first * step;
    const int64_t point = slice * problem.columns.extent + columns.first;
    results.store_row({row, step}, list, list.group * problem.points() + point, columns.size(),
                      sums);
  }

  void operator()(const RunRange& runs) const {
    const bool is_usual = problem.groups.order.data != nullptr && !problem.groups.order.is_64_bit &&
                          problem.weights.order.data == nullptr;
    if (problem.columns.extent == 1)
      return is_usual ? sum<true, true>(runs) : sum<true, false>(runs);
    is_usual ? sum<false, true>(runs) : sum<false, false>(runs);
  }

 private:
  /// One slice's members, in locals that no store can change.
  struct Source {
    const Real* rows;
    int64_t row_step;
    Positions order;
    Weights weights;
    int64_t last_member;

    /// Calls add(row, weight) for each member.
    template <class Add>
    STREW_INLINE void for_each(Range members, int64_t column, const Add& add) const {
      for (int64_t member = members.first; member < members.last; ++member) {
        const int64_t soon = min(member + threshold::list_lookahead, last_member);
        if (order.data != nullptr) prefetch(rows + order[soon] * row_step + column);
        add(rows + order[member] * row_step + column,
            weights.data != nullptr ? *weights.of<Real>(member) : 1);
      }
    }
  };

  /// `IsUsual` spares each member the tests of how its positions are stored.
  template <bool IsScalar, bool IsUsual>
  STREW_NO_INLINE void sum(const RunRange& runs) const {
    const Offsets at = problem.slices.locate(runs.slice);
    Source source{static_cast<const Real*>(problem.dense) + at.dense, problem.list.step.dense,
                  problem.groups.order, problem.weights, problem.groups.members - 1};
    if constexpr (IsUsual) {
      assume(source.order.data != nullptr);
      source.order.is_64_bit = false;
      source.weights.order = {};
    }
    const Positions keys = problem.groups.key;
    const int64_t row_bytes = min(problem.columns.extent * bytes_of<Real>, cache_line);
    runs.for_each([&](const ListRun& run) STREW_LAMBDA {
      const int64_t soon = run.group + threshold::prefetch_rows;
      if (is_plain && keys.data != nullptr && soon < problem.groups.count)
        prefetch_bytes(element_at(at.table + keys[soon] * problem.key_stride), row_bytes);
      const int64_t row = at.table + keys[run.group] * problem.key_stride;
      if constexpr (IsScalar) return sum_scalars(source, runs, run, row);
      for (int64_t c = runs.columns.first; c < runs.columns.last; c += wide_lanes)
        sum_columns(source, runs, run, row, {c, min(c + wide_lanes, runs.columns.last)});
    });
  }

  STREW_INLINE void sum_scalars(const Source& source, const RunRange& runs, const ListRun& run,
                                int64_t at) const {
    Partial sum = Partial::empty();
    if (starts_with_own(run)) sum = Partial::of(results.own_value(at));
    Range members = run.members;
    // Each addition waits for the one before, so adjacent members are spread over the lanes.
    if (source.order.data == nullptr && source.row_step == 1 && source.weights.data == nullptr &&
        members.size() >= 2 * int64_t{wide_lanes}) {
      auto lanes = WideSum<>::empty();
      for (; members.size() >= wide_lanes; members.first += wide_lanes) {
        ReadAhead::of(source.rows + members.first, 1, threshold::prefetch_bytes).fetch(0);
        lanes.add<Real>(load_wide(source.rows + members.first));
      }
      const Wide rest = widened(load_first(source.rows + members.first, members.size()));
      const auto is_member = hn::FirstN(wide_doubles, static_cast<std::size_t>(members.size()));
      lanes.add<Real>(hn::IfThenElse(is_member, rest, WideSum<>::empty().high));
      sum = starts_with_own(run) ? combine(sum, lanes.of_all_lanes<Real>())
                                 : lanes.of_all_lanes<Real>();
    } else {
      source.for_each(members, 0,
                      [&](const Real* item, Real weight) STREW_LAMBDA { sum.add(weight * *item); });
    }
    if (auto* const partial = runs.partials_of<Partial>(run)) {
      *partial = sum;
    } else if (is_plain && sum.is_exact() && (sizeof(Real) == 8 || sum.low == 0)) {
      const auto rounded = static_cast<Real>(sum.rounded<double>());
      *element_at(at) = results.is_mean ? rounded / static_cast<Real>(run.length) : rounded;
    } else {
      const Partial copy = sum;  // so that `sum` can stay in registers
      finish(run, runs.slice, {0, 1}, &copy);
    }
  }

  STREW_INLINE void sum_columns(const Source& source, const RunRange& runs, const ListRun& run,
                                int64_t row, Range columns) const {
    const int64_t step = problem.columns.step.table;
    const int64_t at = row + columns.first * step;
    const int64_t count = columns.size();
    const bool is_in_place = is_plain && step == 1;
    auto sums = WideSum<>::empty();
    if (starts_with_own(run) && is_in_place && results.reads_own) {
      sums = WideSum<>::of(widened(load_first(element_at(at), count)));
    } else if (starts_with_own(run)) {
      double own[wide_lanes]{};
      for (int64_t c = 0; results.reads_own && c < count; ++c)
        own[c] = results.own_value(at + c * step);
      sums = WideSum<>::of(load_wide(own));
    }
    source.for_each(run.members, columns.first, [&](const Real* items, Real weight) STREW_LAMBDA {
      sums.add<Real>(widened(hn::Set(reals, weight) * load_first(items, count)));
    });

    auto* const partials = runs.partials_of<Partial>(run);
    if (partials == nullptr && is_in_place && nonzero_lanes(sums.lost) % (1U << count) == 0) {
      auto rounded = narrowed(sums.rounded());
      if (results.is_mean) rounded /= hn::Set(reals, static_cast<Real>(run.length));
      return store_first(element_at(at), rounded, count);
    }
    double parts[3][wide_lanes];
    hn::StoreU(sums.high, wide_doubles, parts[0]);
    hn::StoreU(sums.low, wide_doubles, parts[1]);
    hn::StoreU(sums.lost, wide_doubles, parts[2]);
    Partial each[wide_lanes];
    Partial* const out = partials != nullptr ? partials + columns.first : each;
    for (int64_t c = 0; c < count; ++c) out[c] = {parts[0][c], parts[1][c], parts[2][c]};
    if (partials == nullptr) finish(run, runs.slice, columns, each);
  }

  [[nodiscard]] STREW_INLINE bool starts_with_own(const ListRun& run) const {
    return problem.own_items() > 0 && run.first_item == 0;
  }
  [[nodiscard]] STREW_INLINE Real* element_at(int64_t offset) const {
    return static_cast<Real*>(problem.table) + offset;
  }

  using Reals = hn::Vec<decltype(reals)>;

  STREW_INLINE static Wide widened(Reals values) {
    if constexpr (sizeof(Real) == 4) {
      return hn::PromoteTo(wide_doubles, values);
    } else {
      return values;
    }
  }
  STREW_INLINE static Reals narrowed(Wide values) {
    if constexpr (sizeof(Real) == 4) {
      return hn::DemoteTo(reals, values);
    } else {
      return values;
    }
  }

  /// The other lanes are zero. On some processors a masked access would touch their memory too.
  STREW_INLINE static Reals load_first(const Real* from, int64_t count) {
    if (!HWY_MEM_OPS_MIGHT_FAULT)
      return hn::MaskedLoad(hn::FirstN(reals, static_cast<std::size_t>(count)), reals, from);
    if (count == wide_lanes) return hn::LoadU(reals, from);
    auto values = hn::Zero(reals);
    for (int64_t i = 0; i < count; ++i)
      values = hn::IfThenElse(hn::FirstN(reals, static_cast<std::size_t>(i)), values,
                              hn::Set(reals, from[i]));
    return hn::IfThenElseZero(hn::FirstN(reals, static_cast<std::size_t>(count)), values);
  }
  STREW_INLINE static void store_first(Real* to, Reals values, int64_t count) {
    if (count == wide_lanes) return hn::StoreU(values, reals, to);
    Real lanes[wide_lanes];
    hn::StoreU(values, reals, lanes);
    STREW_UNROLL_SHORT
    for (int64_t i = 0; i < wide_lanes - 1; ++i) {
      if (i < count) to[i] = lanes[i];
    }
  }
};

}  // namespace

void sum_by_vectors(Runtime& runtime, const char* label, const GroupedProblem& problem,
                    const ExactResults& results, int64_t grain) {
  if (problem.dtype == DType::float32)
    return fold_by_tasks(runtime, label, problem.lists(), grain,
                         SumByVectors<float>{problem, results});
  fold_by_tasks(runtime, label, problem.lists(), grain, SumByVectors<double>{problem, results});
}

}  // namespace strew::detail
