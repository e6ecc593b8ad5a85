#pragma once

// From a selection to a Problem, a strategy and its kernels.

#include "ops/kernels/exact/list_sums.hpp"
#include "ops/policy/scatter_chooser.hpp"
#include "ops/selection/grouping.hpp"
#include "ops/selection/index_resolver.hpp"

namespace strew::detail {

/// Fills `result`, which has the selection's shape, from the table.
void run_gather(Runtime& runtime, const Selection& selection, const Tensor& result,
                const ConstTensor& table, const GatherOptions& options);

struct Reduction {
  Reduce reduce = Reduce::sum;
  InitialValue own = InitialValue::self;
  bool clears_empty = false;  ///< every element that gets no contribution becomes zero
  std::optional<Bounds> bounds{};
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
};

/// The sum into zeros that is the gradient of a gather.
template <class Options>
Reduction sum_into_zeros(const Options& options) {
  return {Reduce::sum, InitialValue::zero, true, options.bounds, options.order, options.strategy};
}

inline ScatterProblem scatter_problem(const Problem& layout, void* table, const ConstTensor& source,
                                      const Reduction& reduction) {
  return {layout,
          table,
          source.data(),
          reduction.reduce,
          reduction.own,
          reduction.clears_empty,
          sums_exactly(source.dtype(), reduction.reduce, reduction.order)};
}

void check_reduction(DType dtype, Reduce reduce, Order order);

/// Reduces `source`, which has the selection's shape, into the table. A caller that has grouped the
/// selection to find its winners passes that `grouping`.
void run_scatter(Runtime& runtime, const Selection& selection, const Tensor& table,
                 const ConstTensor& source, const Reduction& reduction,
                 const Grouping* grouping = nullptr);

/// Like `run_scatter`, for an operator that has groups instead of indices. `source` has the
/// grouping's shape.
void run_grouped(Runtime& runtime, const Grouping& grouping, const Tensor& table,
                 const ConstTensor& source, const Reduction& reduction,
                 const Weights& weights = {});

/// The same for an exact sum or mean, which leaves the rows of empty groups alone. The table may
/// have another floating type than the source.
void sum_groups_exactly(Runtime& runtime, const Grouping& grouping, const Tensor& table,
                        const ConstTensor& source, const Reduction& reduction,
                        const PartialSumOptions& options = {});

/// A scatter whose contributions are grouped by destination. There must be at least one.
class GroupedScatter {
 public:
  GroupedScatter(const Grouping& grouping, const Tensor& table, const ConstTensor& source,
                 const Reduction& reduction, const Weights& weights);

  [[nodiscard]] const Features& features() const { return features_; }
  /// `plan` is where the groups come from, if any.
  void run(Runtime& runtime, const ScatterChoice& choice, const PlannedGroups* plan = nullptr);
  /// The problem, in which keys and positions that have no constant stride are replaced by
  /// precomputed offsets.
  [[nodiscard]] GroupedProblem with_offsets(Runtime& runtime) const;

 private:
  const Tensor& table_;
  StridedLoop keyed_;  ///< from a group's key to its row of the table
  StridedLoop list_;   ///< from a position in the list to its row of the source
  GroupedProblem problem_;
  Features features_;
};

/// `list` maps a position to its row of the source. If that takes several dimensions, this replaces
/// the groups' positions by offsets.
void locate_members(Runtime& runtime, GroupedProblem& problem, const StridedLoop& list);

/// Reduces the groups into the problem's table.
void fold_groups(Runtime& runtime, const GroupedProblem& problem, const Choice& choice);

/// If `problem.clears_empty`, zeroes the table here unless the kernel will visit all of it anyway.
/// Afterwards `clears_empty` says whether the kernel still has to do the zeroing.
void clear_unvisited(const Runtime& runtime, const Tensor& table, ScatterProblem& problem,
                     bool visits_every_key);

/// `shared` has the dimensions along which the index is constant. Removes and returns the one with
/// the smallest strides, to be the columns of a row. Removes none if, in both operands, stepping
/// along the key or `others` stays at least as close in memory.
Dim remove_columns(StridedLoop& shared, const StridedLoop& others, int64_t key_stride);

/// The features that gathers and scatters have in common.
Features features_of(const Problem& problem);

/// Adds the features that depend on the reducer, such as which kernels exist for it, and the rows'
/// alignment.
void describe_reducer(const ScatterProblem& problem, const StridedLoop& list, bool is_weighted,
                      Order order, Features& features);

void record_decision(Runtime& runtime, const Features& features, int64_t index_bytes,
                     const Choice& choice, const FactsFound& facts_found = {});

}  // namespace strew::detail
