#pragma once

// The two ways in which rows are sent between ranks. Constructing, sending and fetching are
// collective. Rows that are returned lie in the workspace, until the current Call ends.

#include "ops/distributed/partition.hpp"

namespace strew::detail {

/// `items` with its first `count` dimensions flattened into one.
ConstTensor as_list(Context& context, const ConstTensor& items, int count);
ConstTensor picked(Context& context, const ConstTensor& table, const ConstTensor& rows);
Tensor exchanged(Context& context, Ranks& ranks, const ConstTensor& items, const PerRank& sent,
                 const PerRank& received);

/// Sends one item for each key to the rank that owns the key's row. The receiver orders the items
/// by `numbers` or, without those, by sending rank and position. So it reduces every list in the
/// same order as a single process would.
class RowExchange {
 public:
  RowExchange(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys,
              const std::optional<HostKeys>& numbers = {});

  /// For each item received, its local row number on this rank.
  [[nodiscard]] const ConstTensor& rows() const { return rows_; }

  /// The positions of this rank's keys, in the order in which `send_back` returns their items.
  [[nodiscard]] const ConstTensor& positions() const { return positions_; }

  /// The first `index_rank` dimensions of `items` are those of the keys.
  [[nodiscard]] ConstTensor send(Context& context, const ConstTensor& items, int index_rank) const;
  [[nodiscard]] HostKeys send(Context& context, const HostKeys& items) const;
  /// The reverse of `send`: returns one item for each received item to the rank that sent it.
  [[nodiscard]] ConstTensor send_back(Context& context, const ConstTensor& arrived) const;

  /// The keys that it was made from, which number `count`. `first_row` is that of this rank.
  [[nodiscard]] HostKeys keys(Context& context, int64_t count, int64_t first_row) const;

 private:
  void order_by(Context& context, const HostKeys& numbers, HostKeys& rows);

  Ranks& ranks_;
  PerRank sent_;
  PerRank received_;
  ConstTensor positions_;
  ConstTensor rows_;
  std::optional<ConstTensor> order_;  ///< sorts the received items by their numbers, if any
};

/// Fetches from their owners the rows that this rank's keys refer to, each only once.
class Halo {
 public:
  Halo(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys);

  /// For each key, its row in the result of `fetch`. `no_key` stays `no_key`.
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
