#include "framework/batch/deck/operand_parser.hpp"

#include <algorithm>

#include "framework/batch/deck/deck_text.hpp"

namespace strew::detail {
namespace {

Operand parse_reference(const Field& field, const OperandScope& scope) {
  const std::string name = field.string();
  if (const DatasetSource source = DatasetSource::parse(name); !source.dataset.empty()) {
    return {DatasetSource{input_path(scope.folder, source.file), source.dataset}};
  }
  if (scope.results.contains(name)) return {ResultSource{name}};
  const bool looks_like_file = name.find_first_of(".:") != std::string::npos;
  const std::string hint =
      looks_like_file ? "" : suggestion(name, {scope.results.begin(), scope.results.end()});
  fail(field.node, "'", field.key, "' is \"", name,
       "\", which is neither FILE:/DATASET nor the result of an earlier step", hint);
}

void collect_values(const Field& field, int depth, Literal& literal) {
  const toml::array* const array = field.node.as_array();
  const bool fits = depth < literal.shape.rank()
                        ? array != nullptr && std::ssize(*array) == literal.shape[depth]
                        : array == nullptr;
  if (!fits) {
    fail(field.node, "the rows of '", field.key,
         "' differ in length; the first ones have the shape ", literal.shape);
  }
  if (array != nullptr) {
    for (const toml::node& entry : *array) collect_values({entry, field.key}, depth + 1, literal);
    return;
  }
  const DType dtype = field.node.is_boolean()   ? DType::boolean
                      : field.node.is_integer() ? DType::int64
                                                : DType::float64;
  const Scalar value = field.number();
  if (!literal.values.empty() && (dtype == DType::boolean) != (literal.dtype == DType::boolean)) {
    fail(field.node, "'", field.key, "' mixes bools and numbers");
  }
  literal.values.push_back(value);
  literal.dtype = std::max(literal.dtype, dtype);
}

Literal parse_literal(const Field& field) {
  Literal literal;
  for (const auto* row = field.node.as_array(); row != nullptr;
       row = row->empty() ? nullptr : row->front().as_array()) {
    if (literal.shape.rank() == max_rank) {
      fail(field.node, "'", field.key, "' has more than ", max_rank, " dimensions");
    }
    literal.shape.push_back(std::ssize(*row));
  }
  collect_values(field, 0, literal);
  if (literal.values.empty()) literal.dtype = DType::int64;
  return literal;
}

Constant parse_constant(const toml::table& table) {
  const char* const owner = "an operand without 'from'";
  refuse_unknown_keys(table, {"shape", "dtype", "fill", "from"}, owner);
  const auto fill = find(table, "fill");
  return {require(table, "shape", owner).integers(0),
          require(table, "dtype", owner).enumerator<DType>(), fill ? fill->number() : Scalar{}};
}

void set_decoding(const Field& decode, std::string_view key, Operand& operand) {
  const auto converts = [](const Adjustment& adjustment) { return adjustment.dtype.has_value(); };
  if (operand.decodes) fail(decode.node, "'", key, "' has decode twice");
  operand.decodes = decode.boolean();
  if (!decode.boolean()) return;
  if (!std::holds_alternative<DatasetSource>(operand.source))
    fail(decode.node, "'", key, "' is no dataset, so it has no attributes to decode it by");
  if (std::any_of(operand.adjustments.begin(), operand.adjustments.end(), converts))
    fail(decode.node, "'", key, "' must be decoded before it gets a dtype");
}

Operand parse_adjusted(const Field& field, OperandRole role, const OperandScope& scope) {
  const toml::table& table = field.table();
  refuse_unknown_keys(table,
                      {"from", "decode", "dtype", "index_base", "slice", "permute", "expand"},
                      "an operand with 'from'");
  Operand operand = parse_operand({*table.get("from"), field.key}, role, scope);
  if (const auto decode = find(table, "decode")) set_decoding(*decode, field.key, operand);
  Adjustment& adjustment = operand.adjustments.emplace_back();
  if (const auto dtype = find(table, "dtype")) adjustment.dtype = dtype->enumerator<DType>();
  if (const auto base = find(table, "index_base")) {
    if (role != OperandRole::index)
      fail(base->node, "'", field.key, "' is no index, so it has no index_base");
    if (operand.index_base != 0) fail(base->node, "'", field.key, "' has index_base twice");
    operand.index_base = static_cast<int>(base->integer(0, 1));
  }
  if (const auto slice = find(table, "slice")) {
    try {
      adjustment.slice = parse_slice(slice->string());
    } catch (const ArgumentError& error) {
      fail(slice->node, "bad slice \"", slice->string(), "\": ", error.what());
    }
  }
  if (const auto permute = find(table, "permute"))
    adjustment.permute = permute->integers(-max_rank);
  if (const auto expand = find(table, "expand")) adjustment.expand = expand->integers(0);
  return operand;
}

}  // namespace

Operand parse_operand(const Field& field, OperandRole role, const OperandScope& scope) {
  if (field.node.is_string()) return parse_reference(field, scope);
  if (!field.node.is_table()) return {parse_literal(field)};
  if (field.table().contains("from")) return parse_adjusted(field, role, scope);
  return {parse_constant(field.table())};
}

}  // namespace strew::detail
