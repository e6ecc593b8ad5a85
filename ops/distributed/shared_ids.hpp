#pragma once

#include "ops/distributed/distributed_call.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// The implementation of SharedIdPlan. The ranks that share an ID send each other their entries of
/// it, and each then reduces the whole list. So a call takes one round of messages.
class SharedIds {
 public:
  SharedIds(Context& context, const Communicator& communicator, const ConstTensor& ids);

  void reduce(Context& context, const Tensor& values, Reduce reduce, Order order) const;
  void contribute(Context& context, const Tensor& view, const AccumulatorHandle& sums) const;

 private:
  /// The sums of an ID's entries meet in its first one on this rank, its *head*.
  struct Heads {
    Heads(Context& context, const HostKeys& slots, const HostKeys& arrival_slots,
          const Peers& senders, int rank);

    ConstTensor foreign_arrivals;  ///< the rows that come from other ranks
    ConstTensor arrival_heads;     ///< the head for each of those
    ConstTensor followers;         ///< the entries that are no heads
    ConstTensor follower_heads;
    ConstTensor heads_with_followers;  ///< the heads that have followers
    ConstTensor follower_head_places;  ///< for each follower, its head's place among those
  };

  void require_entries(const ConstTensor& values, const char* operand) const;

  DistributedCall call_;
  Shape shape_;  ///< of the IDs
  /// A rank sends to itself too, so that an ID's entries arrive in the order of their list.
  Route route_;
  ConstTensor leaving_;        ///< the positions of the entries that are sent
  ConstTensor slots_;          ///< each entry's ID, numbered from 0
  ConstTensor arrival_slots_;  ///< the same for what arrives
  std::optional<Plan> own_;
  std::optional<Plan> arrived_;
  mutable std::optional<Heads> heads_;  ///< made by the first `contribute`
};

}  // namespace strew::detail
