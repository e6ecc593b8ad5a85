#pragma once

#include "ops/distributed/partition.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// The implementation of SharedIdPlan. The ranks that share an ID send each other their entries of
/// it, and each then reduces the whole list. So a call takes one round of messages.
class SharedIds {
 public:
  SharedIds(Context& context, DistributedCall call, const ConstTensor& ids);

  void reduce(Context& context, const Tensor& values, Reduce reduce, Order order) const;

 private:
  DistributedCall call_;
  Shape shape_;  ///< of the IDs
  PerRank sent_;
  PerRank received_;
  ConstTensor leaving_;      ///< the positions of the entries that are sent
  std::optional<Plan> all_;  ///< from lower ranks' entries, own ones and higher ranks' to their IDs
  std::optional<Plan> own_;  ///< from own entries alone
};

}  // namespace strew::detail
