#pragma once

#include <map>
#include <string>

#include "framework/batch/operand.hpp"

namespace strew::detail {

/// The results of earlier steps, in host memory.
using Results = std::map<std::string, ConstTensor>;

/// An operand in host memory, laid out as the deck says. A literal takes `literal_type`, if given.
ConstTensor evaluate(const Operand& operand, const Results& results,
                     std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
