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
  /// An ID's sums are collected in its first entry on this rank, its *head*. Its other local
  /// entries are *followers*.
  struct Heads {
    Heads(Context& context, const HostKeys& slots, const HostKeys& arrival_slots,
          const Peers& senders, int rank);

    ConstTensor foreign_arrivals;  ///< the rows that come from other ranks
    ConstTensor arrival_heads;     ///< the head for each of those
    ConstTensor followers;
    ConstTensor follower_heads;
    ConstTensor heads_with_followers;
    ConstTensor follower_head_places;  ///< each follower's place in `heads_with_followers`
  };

  void require_entries(const ConstTensor& values, const char* operand) const;

  DistributedCall call_;
  Shape shape_;  ///< of the IDs
  /// A rank sends to itself too, so that every rank receives an ID's entries in the same order.
  Route route_;
  ConstTensor leaving_;        ///< the positions of the entries that are sent
  ConstTensor slots_;          ///< each entry's ID, numbered from 0
  ConstTensor arrival_slots_;  ///< the same for what arrives
  std::optional<Plan> own_;
  std::optional<Plan> arrived_;
  mutable std::optional<Heads> heads_;  ///< made by the first `contribute`
};

}  // namespace strew::detail
