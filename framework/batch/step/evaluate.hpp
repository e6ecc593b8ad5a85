#pragma once

#include "framework/batch/step/operand_reader.hpp"

namespace strew::detail {

struct OperandLayout {
  ConstTensor tensor;  ///< a meta tensor, laid out as the operand will be
  double bytes = 0;    ///< the memory needed to load it
};

// In both functions, a literal is converted to `literal_type`, if that is given.

/// Reads no bulk data.
OperandLayout operand_layout(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type = std::nullopt);

/// This rank's rows of an operand, laid out as the deck says. They are in host memory, unless they
/// come from the store.
ShardedTensor evaluate(const Reading& reading, const Operand& operand, const TensorStore& store,
                       Sharding sharding, std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
