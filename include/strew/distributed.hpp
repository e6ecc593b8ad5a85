#pragma once

// Plans and sums for data that is spread over MPI ranks. Not part of strew.hpp: it needs a strew
// built with STREW_MPI, and the target strew::mpi. See docs/distributed.md.

#include <mpi.h>

#include <memory>
#include <optional>

#include "strew/error.hpp"
#include "strew/gradients.hpp"

// Every function, constructor and destructor is collective, and an error on one rank is
// thrown on all ranks. Indices are global row numbers, but a table operand holds only the rows that
// this rank owns.

namespace strew {

namespace detail {
class DistributedEdges;
class DistributedRows;
class SharedIds;
}  // namespace detail

struct DistributedOptions {
  Bounds bounds = Bounds::error;
  /// An optional global number for each contribution: integers, in the shape of the index. The
  /// contributions to a row are then combined by ascending number instead of by rank, so the result
  /// does not depend on how they are partitioned. Two for one row must not have the same number.
  /// Sums in exact order need none.
  std::optional<ConstTensor> numbers{};
  PlanUse use = PlanUse::all;  ///< must be the same on all ranks
};

/// `index_select` and `index_reduce` along dimension 0, and their gradients. The member functions
/// work as in `Plan`, but there are no winners, and `reduce_backward` supports only Reduce::sum.
class DistributedPlan {
 public:
  /// `owned` is the range of rows that this rank holds. The ranges must cover the table exactly
  /// once.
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

/// `gather_scatter` across ranks. The member functions work as in `EdgePlan`, but there are no
/// winners, and `reduce_backward` supports only Reduce::sum.
class DistributedEdgePlan {
 public:
  /// `owned` and `src_owned` are the rows of `input` and of `src` that this rank holds.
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

struct SharedIdOptions {
  Reduce reduce = Reduce::sum;
  Order order = Order::exact;
};

/// For entries that have names instead of owners, such as the nodes of a mesh's elements. Any
/// integer is an ID, and may appear any number of times, on any ranks.
class SharedIdPlan {
 public:
  SharedIdPlan(Context& context, MPI_Comm communicator, const ConstTensor& ids);

  /// Replaces each entry with the sum of all entries that have its ID, on all ranks. The shape of
  /// `values` is that of `ids`, and then that of an entry.
  void reduce(Context& context, const Tensor& values, const SharedIdOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::SharedIds> ids_;
};

/// `total` and `dot` of the operands of all ranks together, in one collective. They are always in
/// exact order, so it does not matter how the elements are split.
double total(Context& context, MPI_Comm communicator, const ConstTensor& src);
double dot(Context& context, MPI_Comm communicator, const ConstTensor& src,
           const ConstTensor& weights);

}  // namespace strew
