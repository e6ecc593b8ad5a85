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
  bool follows_a_guess = false;    ///< the shape of an operand is such an upper bound

  // Memory in bytes, not counting what the TensorStore already holds.
  double operands = 0;
  double result_bytes = 0;
  double scratch = 0;
  std::map<std::string, double> operand_bytes{};  ///< the parts of `operands`, by key

  [[nodiscard]] double known_result_bytes() const { return assumed_max_count ? 0 : result_bytes; }

  /// Such as "float32 [8, 4] -> [3, 4]": the operand that is read, and the result.
  [[nodiscard]] std::string shapes(const Shape& result) const;

  /// Why the step cannot be split over MPI ranks; empty if it can.
  [[nodiscard]] std::string why_not_split(const Step& step) const;
};

std::string shapes_text(const ConstTensor& read, const Shape& result);

/// The first part of a dry run: the arguments, and their memory.
DryRun dry_operands(const Step& step, const TensorStore& store);

/// Throws what the real step would, unless the error may come from a guessed size.
DryRun dry_run(const Step& step, const TensorStore& store);

}  // namespace strew::detail
