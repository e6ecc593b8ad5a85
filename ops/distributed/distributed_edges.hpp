#pragma once

#include "ops/distributed/row_exchange.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// The inside of a DistributedEdgePlan. An edge lives on the rank that owns the row at one of its
/// ends, which fetches the row at the other: at its destination for the result, and at its source
/// for the gradients.
class DistributedEdges {
 public:
  DistributedEdges(Context& context, DistributedCall call, const Index& index,
                   const RowRange& owned, const Index& src_index, const RowRange& src_owned);

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              FusedOptions options) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad, FusedOptions options) const;

 private:
  struct End {
    RowPartition partition;
    HostKeys keys;
  };

  struct Side {
    Side(Context& context, Ranks& ranks, const End& near, const End& far,
         const std::optional<HostKeys>& numbers);

    RowExchange edges;
    Halo far_rows;
    std::optional<EdgePlan> plan;
  };

  /// Checks what both calls take, and moves the weights to this side.
  void prepare(Context& context, const Call& call, const ConstTensor& input, const ConstTensor& src,
               const Side& side, FusedOptions& options, int variant) const;

  DistributedCall call_;
  RowRange owned_;
  RowRange src_owned_;
  Shape shape_;  ///< of the indices
  std::optional<Side> at_destinations_;
  std::optional<Side> at_sources_;
};

}  // namespace strew::detail
