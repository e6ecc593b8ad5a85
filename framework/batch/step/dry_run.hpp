#pragma once

// A dry run calls a step's operator on meta tensors: it checks shapes and types, and runs no
// kernel.

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/step/evaluate.hpp"

namespace strew::detail {

struct DryRun {
  Arguments arguments{};
  std::vector<ShardedTensor> results{};
  bool assumed_max_count = false;  ///< a size depends on the data, and its upper bound was assumed

  // Memory in bytes, not counting what the TensorStore already holds.
  double operands = 0;
  double result_bytes = 0;
  double scratch = 0;

  /// Such as "float32 [8, 4] -> [3, 4]": the operand that is read, and the result.
  [[nodiscard]] std::string shapes(const Shape& result) const;

  /// Why the step cannot be split over MPI ranks; empty if it can.
  [[nodiscard]] std::string why_not_split(const Step& step) const;
};

/// Throws what the real step would, unless the error may come from a guessed size.
DryRun dry_run(const Step& step, const TensorStore& store);

}  // namespace strew::detail
