#pragma once

// The two communication patterns: RowExchange sends contributions to the owners of rows, and Halo
// fetches rows from them. Their constructors are collective. A function that returns a Transfer has
// packed the send buffer, but has not started it.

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

/// Views a host array as a tensor of opaque elements.
Tensor host_rows(const void* data, int64_t count, int64_t element_bytes);

/// Sends one item for each key to the rank that owns the key's row. The receiver orders the items
/// by `numbers` or, without those, by sending rank and position. So it reduces every list in the
/// same order as a single process would.
class RowExchange {
 public:
  /// `sent_rows` gets each item's local row number on its owner, in the order of `positions()`.
  RowExchange(Context& context, const Channel& channel, const RowPartition& partition,
              const HostKeys& keys, const std::optional<HostKeys>& numbers = {},
              HostKeys* sent_rows = nullptr);
  /// Built from the owners' side: this rank exports its row rows[k] to rank ranks[k].
  RowExchange(Context& context, const Channel& channel, const HostKeys& rows,
              const HostKeys& ranks);

  [[nodiscard]] const Route& to_owners() const { return to_owners_; }
  [[nodiscard]] const Route& from_owners() const { return from_owners_; }

  /// The positions of this rank's keys, in the order of the send buffer. Unset if that is the
  /// identity.
  [[nodiscard]] const std::optional<ConstTensor>& positions() const { return positions_; }

  /// The local row of each received item: in order of arrival, and after `in_order`.
  [[nodiscard]] const ConstTensor& arrival_rows() const { return arrival_rows_; }
  [[nodiscard]] const ConstTensor& rows() const { return rows_; }

  /// The first `index_rank` dimensions of `items` are those of the keys.
  [[nodiscard]] Transfer send(Context& context, const ConstTensor& items, int index_rank,
                              const RowForm& form = {}, const char* operand = "") const;
  [[nodiscard]] ConstTensor in_order(Context& context, const ConstTensor& arrived) const;
  /// A blocking `send` followed by `in_order`, for use inside `Ranks::collectively`.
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
  /// If no rank has a repeated key, it reuses `known`, an exchange for the same keys, instead of
  /// building one.
  Halo(Context& context, const Channel& channel, const RowPartition& partition,
       const HostKeys& keys, std::shared_ptr<const RowExchange> known = {});
  /// For an exchange without `positions`.
  Halo(const Channel& channel, std::shared_ptr<const RowExchange> requests);

  /// For each key, its row in the receive buffer, or `no_key` if it is skipped. Unset if the rows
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

/// `positions` if it is set, else the numbers from 0 to `count` - 1.
ConstTensor or_identity(Context& context, const std::optional<ConstTensor>& positions,
                        int64_t count);

}  // namespace strew::detail
