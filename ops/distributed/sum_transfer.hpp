#pragma once

// What `contribute` has in common on both kinds of plan: an accumulator's sums pass between ranks
// unrounded, and are added to the cells of the receiver's accumulator.

#include "ops/accumulator/accumulator_state.hpp"
#include "ops/distributed/row_exchange.hpp"

namespace strew::detail {

/// Unrounded sums, with the memory of their pairs.
struct BufferedSums {
  Tensor pairs;  ///< [row][column]
  UnroundedRows sums;

  static BufferedSums read(Context& context, const AccumulatorState& state, const CellRows& rows);
};

/// Restricts `all` to the rows in `list`.
CellRows select_rows(CellRows all, const ConstTensor& list);

struct ContributeSteps {
  /// Checks the View's shape, and returns the accumulator's rows to send.
  std::function<CellRows(const AccumulatorState&)> leaving;
  /// Adds the received sums to the accumulator, and combines any local duplicates.
  std::function<void(AccumulatorState&, const UnroundedRows& arrived)> add;
  int row_rank = 1;  ///< how many leading dimensions number the rows
  int64_t ghost_rows = 0;
};

/// The accumulator is empty afterwards, even after an error.
void contribute_over_ranks(Context& context, const DistributedCall& call, const Route& route,
                           const Tensor& view, const AccumulatorHandle& handle,
                           const ContributeSteps& steps);

}  // namespace strew::detail
