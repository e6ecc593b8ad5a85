#pragma once

#include <cstdint>
#include <memory>

#include "strew/selector.hpp"

/// \file
/// A plan checks indices and groups them by destination once, so that repeated calls with the same
/// indices skip that work. Results have the same bits as those of the unplanned operators.
///
/// Making a plan blocks. It keeps its own copy of the indices and is immutable, so it is cheap to
/// copy and contexts can share it. Destroy it before Kokkos::finalize. See docs/plans.md.
///
/// `bounds` is fixed when a plan is made, so leave it out of later calls. Asking for another mode
/// throws ArgumentError, except that a strict plan accepts Bounds::error.
///
/// On a CPU, a Plan or IndexPlan holds 4 bytes per index for its copy. Unless it is only for
/// gathers, it holds up to 4 more for the groups, and 8 to 12 for each destination. From 32,768
/// indices it may also keep each thread's share of them: next to nothing for a structured mesh, 2
/// bytes per index for other banded indices, and up to 6 for scattered ones. The first exact sum of
/// short lists may add a further copy of the groups.

namespace strew {

namespace detail {
struct FusedIndices;
}  // namespace detail

struct PlanOptions {
  int dim = 0;  ///< the dimension of `input` that the index addresses
  std::optional<Bounds> bounds{};
  PlanUse use = PlanUse::all;
};

/// A plan for `index_select` (`gather`), `index_reduce` (`reduce`) and their gradients; Selector
/// declares these members. It serves any `input` that has `extent` rows along `dim`, whatever its
/// row shape, type and layout.
class Plan : public Selector {
 public:
  Plan(Context& context, const Index& index, std::int64_t extent, const PlanOptions& options = {});

  /// As `index_select_sparse_backward`; it writes `distinct_rows()` rows.
  void gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                              const ConstTensor& grad, const GatherOptions& options = {}) const;

  /// The index in compressed sparse row (CSR) form. `offsets` gets `extent()` + 1 integers, and
  /// `positions` gets `contributions()`. The positions in the flattened index that refer to row r
  /// are positions[offsets[r]] to positions[offsets[r + 1] - 1]. Not for PlanUse::gather.
  void compressed_rows(Context& context, const Tensor& offsets, const Tensor& positions) const;

  [[nodiscard]] std::int64_t extent() const;
  [[nodiscard]] std::int64_t index_count() const;
  /// The number of indices that are not skipped. Not for PlanUse::gather.
  [[nodiscard]] std::int64_t contributions() const;
  /// The number of different rows that the index refers to. Not for PlanUse::gather.
  [[nodiscard]] std::int64_t distinct_rows() const;
};

/// A plan for one of the gathers that `Plan` does not cover, the matching scatter, and their
/// gradients; Selector declares these members. Unlike `Plan::reduce`, its `reduce` assigns by
/// default. It serves any `input` of the shape that it was made for.
class IndexPlan : public Selector {
 public:
  // Each factory takes the operands of its gather, but reads only the shape of `input`.

  /// For `gather` and `scatter`.
  static IndexPlan for_gather(Context& context, const ConstTensor& input, int dim,
                              const Index& index, const IndexPlanOptions& options = {});
  /// For `index` and `index_put`.
  static IndexPlan for_index(Context& context, const ConstTensor& input, const Indices& indices,
                             const IndexPlanOptions& options = {});
  /// For `take` and `put`.
  static IndexPlan for_take(Context& context, const ConstTensor& input, const Index& index,
                            const IndexPlanOptions& options = {});
  /// For `gather_nd` and `scatter_nd`. `batch_dims` applies to both.
  static IndexPlan for_gather_nd(Context& context, const ConstTensor& input, const Index& index,
                                 int batch_dims = 0, const IndexPlanOptions& options = {});
  /// For `masked_select` and `masked_scatter`.
  static IndexPlan for_masked_select(Context& context, const ConstTensor& input,
                                     const ConstTensor& mask, const IndexPlanOptions& options = {});

  /// The shape that the `result` of `gather` must have.
  [[nodiscard]] Shape result_shape() const { return planned_shape(); }
  using Selector::result_shape;

 private:
  explicit IndexPlan(Selector planned) : Selector(std::move(planned)) {}
};

/// A plan for `embedding_bag` or `segment_reduce`, and its gradients. `table` is the `input` of the
/// first or the `src` of the second, and its gradient is `gradients.input` or `gradients.src`.
class BagPlan {
 public:
  /// For `embedding_bag` from a table of `extent` rows.
  BagPlan(Context& context, const Index& index, std::int64_t extent, const Index& offsets,
          std::optional<Bounds> bounds = {});
  /// For `segment_reduce` of `extent` rows.
  BagPlan(Context& context, std::int64_t extent, const Index& offsets);

  void reduce(Context& context, const Tensor& result, const ConstTensor& table,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& table,
                       const ConstTensor& grad, const FusedOptions& options = {}) const;

  /// As `embedding_bag_sparse_backward`, so not for a plan of `segment_reduce`. It blocks, to
  /// return the number of rows.
  std::int64_t reduce_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                      const ConstTensor& table, const ConstTensor& grad,
                                      const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::FusedIndices> indices_;
};

/// A plan for `gather_scatter` from `src_extent` rows into `extent` rows, and its gradients.
class EdgePlan {
 public:
  EdgePlan(Context& context, const Index& index, std::int64_t extent, const Index& src_index,
           std::int64_t src_extent, std::optional<Bounds> bounds = {});

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::FusedIndices> indices_;
};

}  // namespace strew
