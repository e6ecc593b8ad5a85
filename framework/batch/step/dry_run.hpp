#pragma once

// A step's operator, called on stand-ins: all its checks of shapes and types, and no work.

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/step/evaluate.hpp"

namespace strew::detail {

struct DryRun {
  Arguments arguments{};
  std::vector<ShardedTensor> results{};
  bool has_guessed =
      false;  ///< it needed a count that only the data can give, and took the largest

  // In bytes, without what is held already.
  double operands = 0;
  double result_bytes = 0;
  double scratch = 0;

  /// From what is read to what is written.
  [[nodiscard]] std::string shapes(const Shape& result) const;

  /// Why ranks cannot share the step; empty if they can.
  [[nodiscard]] std::string obstacle_to_splitting(const Step& step) const;
};

/// Throws what the step would, unless that may be due to a guess.
DryRun dry_run(const Step& step, const TensorStore& store);

inline double bytes_spanned(const ConstTensor& tensor) {
  return static_cast<double>(span_of(tensor).length * size_of(tensor.dtype()));
}

}  // namespace strew::detail
