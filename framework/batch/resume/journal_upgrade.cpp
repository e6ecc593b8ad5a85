#include "framework/batch/resume/journal_upgrade.hpp"

#include <algorithm>

#include "framework/program/settings/toml_parsing.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

using Makers = std::map<std::string, const Step*>;

void restore_defaults(toml::table& table, const Step& step) {
  const auto restore = [&](const char* key, auto value) {
    if (!step.given_keys.contains(key)) table.insert_or_assign(key, value);
  };
  restore("bounds", name_of(Bounds::error));
  restore("order", name_of(Order::fixed));
  if (!step.options.include_self) restore("include_self", true);
  for (std::size_t i = 0; i < step.body.size(); ++i)
    restore_defaults(*table["body"][i].as_table(), step.body[i]);
}

bool is_read_alike(const Operand& operand) {
  if (const auto* const join = std::get_if<JoinSource>(&operand.source))
    return std::all_of(join->parts.begin(), join->parts.end(), is_read_alike);
  const auto* const source = std::get_if<DatasetSource>(&operand.source);
  if (source == nullptr) return true;
  const Dataset dataset(*source);
  if (dataset.is_widened()) return false;
  if (operand.decoding == Decoding::stored) return true;
  if (operand.decoding == Decoding::floats)
    return !dataset.packing().has_implied_markers() || !dataset.needs_decoding();
  return dataset.dtype(Decoding::usual) == dataset.dtype() && !dataset.needs_decoding();
}

/// read(block) returns one window of the array.
template <class Read>
bool has_negative(const Shape& shape, const Read& read) {
  bool found = false;
  for_each_block(shape, Dataset::block_elements, [&](const Window& block) {
    if (found) return;
    const ConstTensor values = packed(converted(read(block), DType::float64));
    const auto* const first = static_cast<const double*>(values.data());
    found = std::any_of(first, first + values.size(), [](double value) { return value < 0; });
  });
  return found;
}

bool may_be_negative(const ResultSource& source, const Makers& makers, const RunFiles& files) {
  if (!makers.contains(source.name)) return true;  // it is made inside a loop
  const Step& maker = *makers.at(source.name);
  const std::string_view op = maker.op->name;
  if (op == "bucketize" || op == "argsort" || op == "nonzero" ||
      (op == "unique" && !source.name.ends_with("/values"))) {
    return false;
  }
  const auto finished = files.finished().find(maker.name);
  if (finished == files.finished().end() || !finished->second.results.contains(source.name))
    return true;
  const auto stored = files.locate(finished->second.results.at(source.name));
  return !stored || has_negative(stored->shape,
                                 [&](const Window& block) { return read_block(*stored, block); });
}

bool may_be_negative(const Operand& index, const Makers& makers, const RunFiles& files) {
  bool may = false;
  for (const Constant& constant : index.sources<Constant>())
    may |= constant.fill.value_or(0).real() < 0;
  for (const Literal& literal : index.sources<Literal>()) {
    for (const Scalar& value : literal.values) may |= value.real() < 0;
  }
  for (const DatasetSource& source : index.sources<DatasetSource>()) {
    const Dataset dataset(source);
    may = may || has_negative(dataset.shape(), [&](const Window& w) { return dataset.read(w); });
  }
  for (const ResultSource& source : index.sources<ResultSource>())
    may = may || may_be_negative(source, makers, files);
  return may;
}

}  // namespace

std::string resolved_in_format_1(const Step& step) {
  toml::table deck = parse_toml(step.resolved, step.place);
  restore_defaults(*deck["step"][0].as_table(), step);
  return text(deck, '\n');
}

bool has_result_of_format_1(const Step& step, const Makers& makers, const RunFiles& files) {
  const StepOptions& options = step.options;
  const auto is_given = [&](const char* key) { return step.given_keys.contains(key); };
  if ((!options.include_self && !is_given("include_self")) ||
      (options.order == Order::exact && !is_given("order"))) {
    return false;
  }
  try {
    for (const auto* const operands : {&step.values, &step.expect}) {
      for (const auto& entry : *operands) {
        if (!is_read_alike(entry.second)) return false;
      }
    }
    for (const IndexOperand& index : step.indices) {
      if (!index.operand) continue;
      const bool has_new_bounds = options.bounds == Bounds::strict && !is_given("bounds");
      if (!is_read_alike(*index.operand) || (has_new_bounds && index.operand->index_base == 0 &&
                                             may_be_negative(*index.operand, makers, files))) {
        return false;
      }
    }
  } catch (const DatasetError&) {
    return false;
  }
  return std::all_of(step.body.begin(), step.body.end(),
                     [&](const Step& part) { return has_result_of_format_1(part, makers, files); });
}

}  // namespace strew::detail
