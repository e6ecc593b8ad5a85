#pragma once

// What the distributed plans have in common: their ranks, and the checks of their operands.

#include "ops/distributed/partition.hpp"
#include "ops/mpi/transfer.hpp"
#include "strew/distributed.hpp"

namespace strew::detail {

class DistributedCall {
 public:
  DistributedCall(const char* plan_name, const Communicator& communicator,
                  const DistributedOptions& options = {});

  [[nodiscard]] Ranks& ranks() const { return *ranks_; }
  [[nodiscard]] const Channel& channel() const { return channel_; }

  /// As `as_operator`, on all ranks together.
  void run(const std::function<void()>& body) const;

  /// Call this inside `run`, once the operands are checked and packed. It takes one allreduce, and
  /// throws on all ranks if any has failed or has a different form. Returns whether any rank has
  /// set `flag`.
  bool agree(const RowForm& form, const char* operand, bool flag = false) const;
  /// The same, and omits the final failure check of `run`, so that a call takes only one
  /// collective.
  bool agree_finally(const RowForm& form, const char* operand, bool flag = false) const;

  /// For calls without collectives: runs `prepare` and, if it throws, sends the error to the
  /// neighbours, which would otherwise wait for ever.
  template <class Prepare>
  auto prepare_or_fail(const Route& route, const Prepare& prepare) const {
    try {
      return prepare();
    } catch (const std::exception& error) {
      Transfer::fail(channel_, route, error);
      throw;
    }
  }

  /// Checks that all ranks have the same `use`, or they would deadlock, and the same `bounds`, or
  /// the result would depend on which rank has an index.
  void require_same_options() const;

  /// Checks this rank's part of an index, and returns its global row numbers, with `no_key` for
  /// skipped entries. It is collective.
  [[nodiscard]] HostKeys keys_of(Context& context, const Index& index, const char* operand,
                                 int64_t extent) const;
  [[nodiscard]] std::optional<HostKeys> numbers_for(
      Context& context, const Shape& index, const std::optional<ConstTensor>& numbers) const;

  /// Checks that a table has the rows that this rank owns.
  void require_rows(const ConstTensor& table, const char* operand, int64_t owned) const;

  const char* const name;
  const Bounds bounds;
  const PlanUse use;

 private:
  std::shared_ptr<Ranks> ranks_;
  Channel channel_;
};

/// As `keys_of`, without communication. Error messages count positions from `first_row`.
HostKeys checked_keys(Context& context, const Index& index, const char* operand, int64_t extent,
                      std::optional<Bounds> bounds = {}, int64_t first_row = 0);

enum class CallKind : std::uint8_t { gather, reduce, gather_backward, reduce_backward, contribute };

/// A `RowForm::variant` for a call and some options, each of which is a small enum or a bool.
template <class... Options>
constexpr int64_t variant_of(CallKind kind, Options... options) {
  int64_t variant = 0;
  ((variant = variant << 4 | static_cast<int64_t>(options)), ...);
  return variant << 4 | static_cast<int64_t>(kind);
}

/// Gradients are for sums only.
void require_sum(Reduce reduce);
void refuse_winners(const Winners& winners);

/// The table's shape with another number of rows.
Shape with_row_count(Shape table, int64_t rows);

}  // namespace strew::detail
