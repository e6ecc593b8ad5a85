#pragma once

#include "ops/distributed/delivery.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// The inside of a DistributedPlan.
class SpreadRows {
 public:
  /// `gather` fetches, `reduce` and `gather_backward` deliver, and `reduce_backward` does both.
  struct Uses {
    bool fetches;
    bool delivers;
  };

  SpreadRows(Context& context, Spreading spreading, const Index& index, const RowRange& owned,
             Uses uses = {true, true});

  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options) const;
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              ScatterOptions options) const;
  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       GatherOptions options) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options) const;

 private:
  void fetch(Context& context, const Tensor& result, const ConstTensor& own_rows,
             GatherOptions options) const;
  [[nodiscard]] Shape selected_from(const ConstTensor& table) const;

  Spreading spreading_;
  RowRange owned_;
  Shape shape_;  ///< of the index
  std::optional<Halo> halo_;
  std::optional<Delivery> delivery_;
  std::optional<Plan> arrivals_;
};

}  // namespace strew::detail
