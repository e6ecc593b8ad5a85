#pragma once

#include <map>
#include <string>

#include "framework/batch/deck/operand.hpp"
#include "framework/batch/step/sharded_tensor.hpp"

namespace strew::detail {

/// What earlier steps left in the kernels' memory.
struct TensorStore {
  std::map<std::string, ShardedTensor> results;
  std::map<DatasetSource, ShardedTensor> datasets;
};

struct OperandLayout {
  ConstTensor tensor;  ///< a stand-in, laid out as the operand will be
  double bytes = 0;    ///< that loading it takes
};

// In both, a literal takes `literal_type`, if given.

/// Reads no bulk data.
OperandLayout operand_layout(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type = std::nullopt);

/// This rank's rows of an operand, laid out as the deck says. They are in host memory, unless they
/// come from something held.
ShardedTensor evaluate(Context& context, Ranks& ranks, const Operand& operand,
                       const TensorStore& store, Sharding sharding,
                       std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
