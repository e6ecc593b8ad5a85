#pragma once

#include "ops/distributed/row_exchange.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// The implementation of DistributedEdgePlan. Each edge is sent to the rank that owns one of its
/// two rows, and that rank fetches the other row. The forward call runs on the owners of the
/// destinations, and the gradients of `src` and `weights` on the owners of the sources.
class DistributedEdges {
 public:
  DistributedEdges(Context& context, const Communicator& communicator, const Index& index,
                   const RowRange& owned, const Index& src_index, const RowRange& src_owned,
                   const DistributedOptions& options);

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              FusedOptions options) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad, FusedOptions options) const;

 private:
  /// One end of every edge: its rows, and the ranks that own them.
  struct End {
    RowPartition partition;
    HostKeys keys;
  };

  /// The edges, moved to the owners of their `near` ends, with a local plan for them.
  struct Side {
    Side(Context& context, const Channel& channel, const End& near, const End& far,
         const std::optional<HostKeys>& numbers);

    RowExchange edges;
    Halo far_rows;
    ConstTensor far_slots;
    std::optional<EdgePlan> plan;
  };

  /// Checks the operands that `reduce` and `reduce_backward` have in common.
  void check(const ConstTensor& input, const ConstTensor& src, FusedOptions& options) const;

  /// Sends the weights to the ranks that hold their edges on this side, and returns the far rows of
  /// `table`. Calls `agree` between packing and sending.
  ConstTensor exchange(Context& context, const Call& call, const Side& side,
                       const ConstTensor& table, FusedOptions& options,
                       const std::function<void()>& agree) const;

  DistributedCall call_;
  int64_t owned_;
  int64_t src_owned_;
  Shape shape_;  ///< of the indices
  std::optional<Side> at_destinations_;
  std::optional<Side> at_sources_;
};

}  // namespace strew::detail
