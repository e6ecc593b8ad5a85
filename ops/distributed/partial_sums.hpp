#pragma once

#include "ops/distributed/row_exchange.hpp"
#include "ops/lowering/lowering.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

/// Exact sums over ranks that send one partial sum for each row, as three doubles for each element,
/// instead of every contribution. A row that only its owner adds to is summed in place.
/// Constructing and reducing are collective.
class PartialSums {
 public:
  PartialSums(Context& context, Ranks& ranks, const RowPartition& partition, const RowRange& owned,
              const HostKeys& keys);

  /// `src` has a row for each key. Returns false on all ranks, and leaves the table alone, if some
  /// partial sum needs more than three doubles.
  [[nodiscard]] bool reduce(Context& context, const Tensor& table, const ConstTensor& src,
                            const Reduction& reduction) const;

 private:
  /// Each key is in one of these, and `no_key` in the other.
  struct SplitKeys {
    HostKeys interior;  ///< as local row numbers
    HostKeys shared;
  };
  static SplitKeys split(Context& context, Ranks& ranks, const RowPartition& partition,
                         const RowRange& owned, const HostKeys& keys);
  PartialSums(Context& context, Ranks& ranks, const RowPartition& partition, const RowRange& owned,
              const SplitKeys& keys);

  /// Positions grouped by their keys, which the groups have in rising order.
  struct Lists {
    /// Each key stands for `copies` consecutive positions.
    Lists(Context& context, const HostKeys& of_positions, int64_t copies);

    HostKeys keys;
    HostKeys sizes;
    ConstTensor begin;
    ConstTensor order;
    Groups groups;
  };

  Ranks& ranks_;
  Plan interior_;
  Lists mine_;
  RowExchange exchange_;
  Lists arrived_;
  ConstTensor rows_;           ///< the keys of `arrived_`
  ConstTensor contributions_;  ///< that each of these rows has on all ranks together
};

}  // namespace strew::detail
