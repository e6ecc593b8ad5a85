#pragma once

// The two ways in which rows travel between ranks. Both are collective throughout.

#include "ops/distributed/partition.hpp"

namespace strew::detail {

/// Takes one item for each key to the rank that owns the key's row. There they stand in the order
/// of their numbers or, without those, of their ranks and positions. So the owner can form every
/// list just as a single process would.
class RowExchange {
 public:
  RowExchange(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys,
              const std::optional<HostKeys>& numbers = {});

  /// For each item that arrives, its row among this rank's own.
  [[nodiscard]] const ConstTensor& rows() const { return rows_; }

  /// The keys' positions, in the order in which `back` returns their items.
  [[nodiscard]] const ConstTensor& positions() const { return positions_; }

  /// The first `index_rank` dimensions of `items` are those of the keys.
  [[nodiscard]] ConstTensor send(Context& context, const ConstTensor& items, int index_rank) const;
  [[nodiscard]] ConstTensor send_back(Context& context, const ConstTensor& arrived) const;

 private:
  void order_by(Context& context, const HostKeys& numbers);

  Ranks& ranks_;
  PerRank sent_;
  PerRank received_;
  ConstTensor positions_;
  ConstTensor rows_;
  std::optional<ConstTensor> order_;  ///< of the arrivals, if there are numbers
};

/// Fetches each row that this rank's keys name, once.
class Halo {
 public:
  Halo(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys);

  /// For each key, its row in what is fetched; `no_key` stays.
  [[nodiscard]] const ConstTensor& slots() const { return slots_; }
  [[nodiscard]] int64_t size() const { return requests_.positions().size(); }

  [[nodiscard]] ConstTensor fetch(Context& context, const ConstTensor& own_rows) const;

 private:
  Halo(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys,
       const HostKeys& distinct);

  RowExchange requests_;
  ConstTensor slots_;
};

}  // namespace strew::detail
