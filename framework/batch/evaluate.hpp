#pragma once

#include <map>
#include <string>

#include "framework/batch/operand.hpp"
#include "framework/batch/share.hpp"

namespace strew::detail {

/// What earlier steps left in the kernels' memory.
struct Held {
  std::map<std::string, Share> results;
  std::map<DatasetSource, Share> datasets;
};

struct Outline {
  ConstTensor tensor;  ///< a stand-in, laid out as the operand will be
  double bytes = 0;    ///< that loading it takes
};

// In both, a literal takes `literal_type`, if given.

/// Reads no bulk data.
Outline outline_of(const Operand& operand, const Held& held,
                   std::optional<DType> literal_type = std::nullopt);

/// This rank's rows of an operand, laid out as the deck says. They are in host memory, unless they
/// come from something held.
Share evaluate(const Runtime& runtime, Ranks& ranks, const Operand& operand, const Held& held,
               Spread spread, std::optional<DType> literal_type = std::nullopt);

}  // namespace strew::detail
