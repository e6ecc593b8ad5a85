#include "framework/batch/deck/operand_parser.hpp"

#include <algorithm>

#include "framework/batch/deck/file_pattern.hpp"
#include "framework/program/settings/toml_parsing.hpp"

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
  refuse_unknown_keys(table, {"shape", "dtype", "fill", "from", "join"}, owner);
  const auto fill = find(table, "fill");
  return {require(table, "shape", owner).integers(0),
          require(table, "dtype", owner).enumerator<DType>(),
          fill ? std::optional(fill->number()) : std::nullopt};
}

/// Calls visit(operand, is_join) for the operand and, recursively, for the parts of a join.
template <class Visit>
void for_each_part(Operand& operand, const Visit& visit) {
  visit(operand, std::holds_alternative<JoinSource>(operand.source));
  if (auto* const join = std::get_if<JoinSource>(&operand.source)) {
    for (Operand& part : join->parts) for_each_part(part, visit);
  }
}

void set_decoding(const Field& decode, std::string_view key, Operand& whole) {
  for_each_part(whole, [&](Operand& operand, bool is_join) {
    if (operand.decoding != Decoding::usual) fail(decode.node, "'", key, "' has decode twice");
    operand.decoding = decoding_for(decode.boolean());
    if (!decode.boolean()) return;
    if (!is_join && !std::holds_alternative<DatasetSource>(operand.source))
      fail(decode.node, "'", key, "' is no dataset, so it has no attributes to decode it by");
    if (operand.is_converted())
      fail(decode.node, "'", key, "' must be decoded before it gets a dtype");
  });
}

void set_field(const Field& member, std::string_view key, Operand& whole) {
  if (member.string().empty()) fail(member.node, "'field' is empty");
  for_each_part(whole, [&](Operand& operand, bool is_join) {
    if (operand.is_converted()) fail(member.node, "'", key, "' needs its field before a dtype");
    if (is_join) return;
    auto* const dataset = std::get_if<DatasetSource>(&operand.source);
    if (dataset == nullptr) fail(member.node, "'", key, "' is no dataset, so it has no field");
    dataset->field += (dataset->field.empty() ? "" : ".") + member.string();
  });
}

/// An entry of a join, in which the name of a file may be a pattern.
Operand parse_part(const Field& field, const OperandScope& scope) {
  Operand part = parse_operand(field, OperandRole::part, scope);
  const auto* const dataset = std::get_if<DatasetSource>(&part.source);
  if (!field.node.is_string() || dataset == nullptr) return part;
  JoinSource files{{}, dataset->file.string()};
  for (const auto& file : matching_files(dataset->file))
    files.parts.push_back({DatasetSource{file, dataset->dataset}});
  return files.parts.size() == 1 ? files.parts.front() : Operand{files};
}

Operand parse_join(const Field& field, const OperandScope& scope) {
  for (const auto& entry : field.table()) {
    if (entry.first != "join") {
      fail_at(entry.first.source(), text("'join' stands alone; write { from = { join = ... }, ",
                                         entry.first.str(), " = ... }"));
    }
  }
  const Field entries{*field.table().get("join"), "join"};
  JoinSource join;
  if (entries.node.is_string()) {
    Operand part = parse_part(entries, scope);
    if (std::holds_alternative<JoinSource>(part.source)) return part;
    join.parts.push_back(std::move(part));
  } else {
    for (const toml::node& entry : entries.array())
      join.parts.push_back(parse_part({entry, field.key}, scope));
  }
  if (join.parts.empty()) fail(entries.node, "'", field.key, "' joins nothing");
  return {join};
}

Operand parse_adjusted(const Field& field, OperandRole role, const OperandScope& scope) {
  const toml::table& table = field.table();
  refuse_unknown_keys(
      table, {"from", "field", "decode", "dtype", "index_base", "slice", "permute", "expand"},
      "an operand with 'from'");
  Operand operand = parse_operand({*table.get("from"), field.key}, role, scope);
  if (const auto member = find(table, "field")) set_field(*member, field.key, operand);
  if (const auto decode = find(table, "decode")) set_decoding(*decode, field.key, operand);
  Adjustment& adjustment = operand.adjustments.emplace_back();
  if (const auto dtype = find(table, "dtype")) adjustment.dtype = dtype->enumerator<DType>();
  if (const auto base = find(table, "index_base")) {
    if (role == OperandRole::part) fail(base->node, "index_base goes outside of a join");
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

void treat_missing_as_padding(Operand& index) {
  for_each_part(index, [](Operand& operand, bool /*is_join*/) {
    if (operand.decoding == Decoding::usual) operand.decoding = Decoding::padding;
  });
}

Operand parse_operand(const Field& field, OperandRole role, const OperandScope& scope) {
  if (field.node.is_string()) return parse_reference(field, scope);
  if (!field.node.is_table()) return {parse_literal(field)};
  if (field.table().contains("from")) return parse_adjusted(field, role, scope);
  if (field.table().contains("join")) return parse_join(field, scope);
  return {parse_constant(field.table())};
}

}  // namespace strew::detail
