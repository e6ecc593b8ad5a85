#pragma once

#include <map>
#include <set>
#include <string>

#include "framework/batch/deck/operand.hpp"
#include "framework/batch/step/result_store.hpp"

namespace strew::detail {

/// What earlier steps left in the kernels' memory.
struct TensorStore {
  ResultStore results;
  std::map<DatasetSource, ShardedTensor> datasets;  ///< not decoded
};

struct OperandLayout {
  ConstTensor tensor;  ///< a meta tensor, laid out as the operand will be
  double bytes = 0;    ///< the memory needed to load it
};

// In both functions, a literal is converted to `literal_type`, if that is given.

/// Reads no bulk data.
OperandLayout operand_layout(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type = std::nullopt);

/// This rank's rows of an operand, laid out as the deck says. They are in host memory, unless they
/// come from the store. What the user should know about a dataset is added to `warnings`.
ShardedTensor evaluate(Context& context, Ranks& ranks, const Operand& operand,
                       const TensorStore& store, Sharding sharding, std::set<std::string>& warnings,
                       std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
