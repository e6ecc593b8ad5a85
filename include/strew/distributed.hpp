#pragma once

// Plans for tables whose rows are spread over MPI ranks. Not part of strew.hpp: it needs a strew
// built with STREW_MPI, and the target strew::mpi. See docs/distributed.md.

#include <mpi.h>

#include <memory>
#include <optional>

#include "strew/error.hpp"
#include "strew/gradients.hpp"

// Every constructor, member and destructor is collective. An error on one rank is thrown on all.
// Indices are global row numbers, and a table is this rank's own rows.

namespace strew {

namespace detail {
class DistributedEdges;
class DistributedRows;
}  // namespace detail

struct DistributedOptions {
  Bounds bounds = Bounds::error;
  /// Integers in the shape of the index. Contributions are combined in their order, and not in
  /// that of the ranks.
  std::optional<ConstTensor> numbers{};
  PlanUse use = PlanUse::all;  ///< the same on all ranks
};

/// `index_select` and `index_reduce` along dimension 0, and their gradients for sums.
class DistributedPlan {
 public:
  DistributedPlan(Context& context, MPI_Comm communicator, const Index& index, RowRange owned,
                  const DistributedOptions& options = {});

  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options = {}) const;
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options = {}) const;

  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::DistributedRows> rows_;
};

/// `gather_scatter`, and its gradients for sums.
class DistributedEdgePlan {
 public:
  DistributedEdgePlan(Context& context, MPI_Comm communicator, const Index& index, RowRange owned,
                      const Index& src_index, RowRange src_owned,
                      const DistributedOptions& options = {});

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::DistributedEdges> edges_;
};

}  // namespace strew
