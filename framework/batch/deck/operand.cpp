#include "framework/batch/deck/operand.hpp"

#include <algorithm>

namespace strew::detail {

bool Operand::is_converted() const {
  return std::any_of(adjustments.begin(), adjustments.end(),
                     [](const Adjustment& adjustment) { return adjustment.dtype.has_value(); });
}

bool Operand::is_unfilled() const {
  if (const auto* const constant = std::get_if<Constant>(&source)) return !constant->fill;
  if (const auto* const result = std::get_if<ResultSource>(&source)) return result->is_unfilled;
  const auto* const join = std::get_if<JoinSource>(&source);
  return join != nullptr && std::all_of(join->parts.begin(), join->parts.end(),
                                        [](const Operand& part) { return part.is_unfilled(); });
}

bool Operand::is_untyped() const {
  if (is_converted()) return false;
  const auto* const join = std::get_if<JoinSource>(&source);
  if (join == nullptr) return std::holds_alternative<Literal>(source);
  return !join->parts.empty() && std::all_of(join->parts.begin(), join->parts.end(),
                                             [](const Operand& part) { return part.is_untyped(); });
}

DType Operand::natural_type() const {
  const auto* const join = std::get_if<JoinSource>(&source);
  if (join == nullptr) return std::get<Literal>(source).dtype;
  DType widest = DType::boolean;
  for (const Operand& part : join->parts) widest = std::max(widest, part.natural_type());
  return widest;
}

}  // namespace strew::detail
