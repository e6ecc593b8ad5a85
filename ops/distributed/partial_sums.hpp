#pragma once

#include "ops/distributed/row_exchange.hpp"
#include "ops/lowering/lowering.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// Exact sums over ranks that send one partial sum for each row, as three doubles for each element,
/// instead of every contribution. A row that only its owner adds to is summed in place.
class PartialSumPlan {
 public:
  /// Needs no communication, since senders and receivers both know the rows from `exchange`.
  /// `key_count` is this rank's number of indices, and `owned` its number of rows.
  PartialSumPlan(Context& context, const Channel& channel, const RowExchange& exchange,
                 const HostKeys& sent_rows, int64_t key_count, int64_t owned);

  struct Packed {
    Transfer transfer;
    bool has_overflowed;  ///< some partial sum needs more than three doubles
  };
  /// `src` has a row for each key.
  [[nodiscard]] Packed pack(Context& context, const ConstTensor& src) const;
  void reduce(Context& context, const Tensor& table, const ConstTensor& src,
              const Reduction& reduction, Transfer& transfer) const;

 private:
  /// Groups, with the memory that they refer to.
  struct Lists {
    Lists() = default;
    Lists(Context& context, HostKeys starts, const HostKeys& members);

    ConstTensor begin;
    ConstTensor order;
    Groups groups;
  };

  void plan_arrivals(Context& context, const HostKeys& rows, const HostKeys& starts);

  const Channel& channel_;
  Route route_;
  std::optional<Plan> interior_;
  Lists leaving_;              ///< the positions of the keys of each partial sum
  Lists arriving_;             ///< the parts that arrive for each row
  ConstTensor rows_;           ///< the keys of `arriving_`
  ConstTensor contributions_;  ///< their counts over all ranks, for means
};

}  // namespace strew::detail
