#pragma once

#include "framework/batch/deck/deck.hpp"

namespace strew::detail {

struct OperandRequest {
  const std::string& key;
  const Operand& operand;
  std::optional<DType> literal_type;
  bool is_index;  ///< if so, floats with integer values are converted to int64
};

/// A step's arguments, with each operand from `load`. Errors are prefixed with the operand's name.
Arguments collect_arguments(const Step& step,
                            const std::function<ConstTensor(const OperandRequest&)>& load);

/// Runs `work`, and prefixes any ArgumentError with the operand's name.
template <class Work>
auto with_operand_name(const std::string& key, const Work& work) {
  try {
    return work();
  } catch (const ArgumentError& error) {
    throw ArgumentError(key + ": " + error.what());
  }
}

}  // namespace strew::detail
