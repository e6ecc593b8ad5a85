#pragma once

#include <map>
#include <string>

#include "framework/batch/operand.hpp"
#include "framework/core/runtime.hpp"

namespace strew::detail {

/// What earlier steps left in the kernels' memory.
struct Held {
  std::map<std::string, ConstTensor> results;
  std::map<DatasetSource, ConstTensor> datasets;
};

/// An operand, laid out as the deck says. A literal takes `literal_type`, if given. It is in host
/// memory, unless it is a view of something held.
ConstTensor evaluate(const Runtime& runtime, const Operand& operand, const Held& held,
                     std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
