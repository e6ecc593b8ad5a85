#pragma once

// The two ways in which rows are sent between ranks. Constructing is collective. What returns a
// Transfer has packed its rows, and has not started it.

#include "ops/distributed/distributed_call.hpp"

namespace strew::detail {

/// `items` with its first `count` dimensions flattened into one: a view, or a copy in the
/// workspace.
ConstTensor as_list(Context& context, const ConstTensor& items, int count);

// These are row-major, and come from the context's pool, so they may outlive the call.
Tensor buffer_for_rows(Context& context, const ConstTensor& model, int64_t count);
Tensor buffered_copy(Context& context, const ConstTensor& values);
Tensor gathered_rows(Context& context, const ConstTensor& table, const ConstTensor& rows,
                     const GatherOptions& options = {});

/// A transfer of these rows into a new buffer.
Transfer transfer_of(Context& context, const Channel& channel, const Route& route,
                     const ConstTensor& leaving, const RowForm& form, const char* operand);

/// A vector's memory as a tensor.
Tensor host_rows(const void* data, int64_t count, int64_t element_bytes);

/// Sends one item for each key to the rank that owns the key's row. The receiver orders the items
/// by `numbers` or, without those, by sending rank and position. So it reduces every list in the
/// same order as a single process would.
class RowExchange {
 public:
  /// `sent_rows` gets the owners' numbers of the rows, in the order of `positions()`.
  RowExchange(Context& context, const Channel& channel, const RowPartition& partition,
              const HostKeys& keys, const std::optional<HostKeys>& numbers = {},
              HostKeys* sent_rows = nullptr);
  /// The owners say who has keys: rank ranks[k] has one for this rank's row rows[k].
  RowExchange(Context& context, const Channel& channel, const HostKeys& rows,
              const HostKeys& ranks);

  [[nodiscard]] const Route& to_owners() const { return to_owners_; }
  [[nodiscard]] const Route& from_owners() const { return from_owners_; }

  /// The positions of this rank's keys, in the order in which their items travel. If that is their
  /// own order, and none is padding, there may be none.
  [[nodiscard]] const std::optional<ConstTensor>& positions() const { return positions_; }

  /// For each item, its local row number on this rank: as they arrive, and after `in_order`.
  [[nodiscard]] const ConstTensor& arrival_rows() const { return arrival_rows_; }
  [[nodiscard]] const ConstTensor& rows() const { return rows_; }

  /// The first `index_rank` dimensions of `items` are those of the keys.
  [[nodiscard]] Transfer send(Context& context, const ConstTensor& items, int index_rank,
                              const RowForm& form = {}, const char* operand = "") const;
  [[nodiscard]] ConstTensor in_order(Context& context, const ConstTensor& arrived) const;
  /// Both of these, inside `Ranks::collectively`.
  [[nodiscard]] HostKeys send(Context& context, const HostKeys& items) const;

  /// The reverse: returns one item for each of `rows()` to the rank that has its key.
  [[nodiscard]] Transfer send_back(Context& context, const ConstTensor& items) const;

 private:
  void order_by(Context& context, const HostKeys& numbers, const HostKeys& rows);

  const Channel& channel_;
  Route to_owners_;
  Route from_owners_;
  std::optional<ConstTensor> positions_;
  ConstTensor arrival_rows_;
  ConstTensor rows_;
  std::optional<ConstTensor> order_;  ///< sorts the received items by their numbers, if any
};

/// Fetches from their owners the rows that this rank's keys refer to, each only once.
class Halo {
 public:
  /// If no key comes twice, it takes `known`, an exchange for the same keys, instead of making one.
  Halo(Context& context, const Channel& channel, const RowPartition& partition,
       const HostKeys& keys, std::shared_ptr<const RowExchange> known = {});
  /// For an exchange without `positions`.
  Halo(const Channel& channel, std::shared_ptr<const RowExchange> requests);

  /// For each key, its row among those that arrive; `no_key` stays. There are none if the rows
  /// arrive in the order of the keys.
  [[nodiscard]] const std::optional<ConstTensor>& slots() const { return slots_; }
  [[nodiscard]] int64_t size() const { return rows_of(route().from); }
  [[nodiscard]] const RowExchange& requests() const { return *requests_; }
  [[nodiscard]] const Route& route() const { return requests_->from_owners(); }

  /// The rows arrive in `target`, which is row-major, or else in a buffer.
  [[nodiscard]] Transfer fetch(Context& context, const ConstTensor& own_rows, const RowForm& form,
                               const char* operand, const GatherOptions& options = {},
                               const std::optional<Tensor>& target = {}) const;

 private:
  const Channel& channel_;
  std::shared_ptr<const RowExchange> requests_;
  std::optional<ConstTensor> slots_;
};

/// The tensor itself, or else the numbers from 0 to `count` - 1.
ConstTensor or_identity(Context& context, const std::optional<ConstTensor>& positions,
                        int64_t count);

}  // namespace strew::detail
