#pragma once

#include <set>

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/deck/operand.hpp"
#include "framework/program/settings/toml_reading.hpp"

namespace strew::detail {

/// What the operands of a step can refer to.
struct OperandScope {
  std::filesystem::path folder;
  std::set<std::string> results{};
};

enum class OperandRole : std::uint8_t { values, index, part };

Operand parse_operand(const Field& field, OperandRole role, const OperandScope& scope);

/// Makes missing values read as -1, for an index with bounds = skip.
void treat_missing_as_padding(Operand& index);

}  // namespace strew::detail
