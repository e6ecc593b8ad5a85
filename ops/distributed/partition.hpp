#pragma once

// What the distributed plans have in common: who owns a row, and checking their operands.

#include "framework/mpi/ranks.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {

using HostKeys = std::vector<int64_t>;
inline constexpr int64_t no_key = -1;

/// Copy keys to and from a tensor in the kernels' memory.
ConstTensor uploaded(Context& context, const HostKeys& keys);
HostKeys downloaded(Context& context, const ConstTensor& keys);

/// In rising order, without `no_key`.
HostKeys distinct_keys(HostKeys keys);

/// Each key with its position, in rising order.
std::vector<std::pair<int64_t, int64_t>> sorted_with_positions(const HostKeys& keys);

/// Which rank has which rows of a table.
class RowPartition {
 public:
  RowPartition(Ranks& ranks, const RowRange& mine);

  struct Owner {
    RowRange rows;
    std::size_t rank;
  };
  [[nodiscard]] const Owner& owner_of(int64_t row) const;
  [[nodiscard]] int64_t extent() const { return owners_.empty() ? 0 : owners_.back().rows.last; }

 private:
  std::vector<Owner> owners_;  ///< the ranks that own any rows, by first row
};

/// The name and options of a distributed plan, and its collective checks.
struct DistributedCall {
  const char* name;
  std::shared_ptr<Ranks> ranks;
  Bounds bounds = Bounds::error;
  std::optional<ConstTensor> numbers{};
  PlanUse use = PlanUse::all;

  /// As `as_operator`, on all ranks together.
  void run(const std::function<void()>& body) const;

  /// Checks that all ranks have the same PlanUse. Otherwise they would build different parts of the
  /// plan, and deadlock.
  void require_same_use() const;

  /// The rows that this rank's part of an index names, with `no_key` for padding.
  [[nodiscard]] HostKeys keys_of(Context& context, const Index& index, const char* operand,
                                 int64_t extent) const;
  [[nodiscard]] std::optional<HostKeys> numbers_for(Context& context, const Shape& index) const;

  /// Checks that a table has this rank's `rows`, and the same type and row shape on all ranks.
  /// `variant` encodes whatever else about the call decides what is sent, and must match too.
  void require_table(const ConstTensor& table, const char* operand, const RowRange& rows,
                     int variant = 0) const;
  /// The part of that check that compares the ranks. `row` has an extent of 1 in dimension 0.
  void require_same_rows(const char* operand, DType dtype, const Shape& row, int variant) const;
};

/// A `variant` for these options, and for one more fact.
constexpr int variant_of(Reduce reduce, Order order, bool fact = false) {
  return static_cast<int>(reduce) << 3 | static_cast<int>(order) << 1 | (fact ? 1 : 0);
}

/// Gradients are for sums only.
void require_sum(Reduce reduce);
void refuse_winners(const Winners& winners);

/// The table's shape with another number of rows.
Shape with_row_count(Shape table, int64_t rows);

/// A tensor of zeros that broadcasts a single element. It is valid until the current Call ends.
ConstTensor zeros_like(Context& context, DType dtype, const Shape& shape);

}  // namespace strew::detail
