#pragma once

#include <cstdint>
#include <memory>

#include "strew/context.hpp"
#include "strew/gradients.hpp"

// A plan checks and groups indices once, and keeps its own copy of them. It never changes, so
// contexts can share it. It must be destroyed before Kokkos::finalize. See docs/plans.md.

namespace strew {

namespace detail {
struct FusedIndices;
struct RowPlan;
struct SelectionPlan;
}  // namespace detail

struct PlanOptions {
  int dim = 0;  ///< the dimension of the tables that the index addresses
  Bounds bounds = Bounds::error;
  PlanUse use = PlanUse::all;
};

/// `index_select`, `index_reduce` and their gradients, for one index into `extent` rows.
class Plan {
 public:
  Plan(Context& context, const Index& index, std::int64_t extent, const PlanOptions& options = {});

  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options = {}) const;
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options = {}) const;

  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options = {}) const;

  /// As `index_select_sparse_backward`; it writes `distinct_rows()` rows.
  void gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                              const ConstTensor& grad, const GatherOptions& options = {}) const;

  /// The grouping as compressed rows: `offsets` takes `extent()` + 1 integers, and `positions`, for
  /// one row after the other, the `contributions()` places in the flattened index that name it.
  void compressed_rows(Context& context, const Tensor& offsets, const Tensor& positions) const;

  [[nodiscard]] std::int64_t extent() const;
  [[nodiscard]] std::int64_t index_count() const;
  [[nodiscard]] std::int64_t contributions() const;  ///< the indices that are not skipped
  [[nodiscard]] std::int64_t distinct_rows() const;

 private:
  std::shared_ptr<const detail::RowPlan> plan_;
};

struct IndexPlanOptions {
  Bounds bounds = Bounds::error;
  PlanUse use = PlanUse::all;
};

/// Any other gather, the scatter that mirrors it, and their gradients, for tables of one shape.
class IndexPlan {
 public:
  // Each takes the operands of its gather. Of `input` it looks only at the shape.

  /// `gather` and `scatter`.
  static IndexPlan for_gather(Context& context, const ConstTensor& input, int dim,
                              const Index& index, const IndexPlanOptions& options = {});
  /// `index` and `index_put`.
  static IndexPlan for_index(Context& context, const ConstTensor& input, const Indices& indices,
                             const IndexPlanOptions& options = {});
  /// `take` and `put`.
  static IndexPlan for_take(Context& context, const ConstTensor& input, const Index& index,
                            const IndexPlanOptions& options = {});
  /// `gather_nd` and `scatter_nd`.
  static IndexPlan for_gather_nd(Context& context, const ConstTensor& input, const Index& index,
                                 int batch_dims = 0, const IndexPlanOptions& options = {});
  /// `masked_select` and `masked_scatter`.
  static IndexPlan for_masked_select(Context& context, const ConstTensor& input,
                                     const ConstTensor& mask, const IndexPlanOptions& options = {});

  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options = {}) const;
  /// The scatter. Like all five, it assigns by default.
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options = {}) const;

  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options = {}) const;

  /// The shape of what `gather` writes.
  [[nodiscard]] Shape result_shape() const;

 private:
  explicit IndexPlan(std::shared_ptr<const detail::SelectionPlan> plan);

  std::shared_ptr<const detail::SelectionPlan> plan_;
};

/// `embedding_bag` or `segment_reduce`, and its gradients.
class BagPlan {
 public:
  /// For `embedding_bag` from a table of `extent` rows.
  BagPlan(Context& context, const Index& index, std::int64_t extent, const Index& offsets,
          Bounds bounds = Bounds::error);
  /// For `segment_reduce` of `extent` rows.
  BagPlan(Context& context, std::int64_t extent, const Index& offsets);

  void reduce(Context& context, const Tensor& result, const ConstTensor& table,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& table,
                       const ConstTensor& grad, const FusedOptions& options = {}) const;

  /// As `embedding_bag_sparse_backward`. It blocks, to return the number of rows.
  std::int64_t reduce_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                      const ConstTensor& table, const ConstTensor& grad,
                                      const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::FusedIndices> indices_;
};

/// `gather_scatter` from `src_extent` rows into `extent` rows, and its gradients.
class EdgePlan {
 public:
  EdgePlan(Context& context, const Index& index, std::int64_t extent, const Index& src_index,
           std::int64_t src_extent, Bounds bounds = Bounds::error);

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::FusedIndices> indices_;
};

}  // namespace strew
