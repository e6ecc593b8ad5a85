#include "framework/batch/deck/deck_text.hpp"

#include <algorithm>

#include "framework/batch/deck/step_options.hpp"
#include "framework/io/files/utf8.hpp"

namespace strew::detail {
namespace {

void make_paths_absolute(toml::node& node, const std::filesystem::path& folder) {
  if (auto* const table = node.as_table()) {
    for (const auto& entry : *table) make_paths_absolute(entry.second, folder);
  } else if (auto* const array = node.as_array()) {
    for (toml::node& entry : *array) make_paths_absolute(entry, folder);
  } else if (auto* const value = node.as_string()) {
    DatasetSource source = DatasetSource::parse(value->get());
    if (source.dataset.empty()) return;
    source.file = escaped_path(absolute(input_path(folder, source.file)));
    value->get() = source.name();
  }
}

void add_defaults(toml::table& table, const Step& step) {
  const auto add_option = [&](std::string_view key, auto value) {
    if (!step.op->registered &&
        std::count(step.op->options.begin(), step.op->options.end(), key) > 0)
      table.insert(key, value);
  };
  const StepOptions defaults;
  add_option("dim", defaults.dim);
  add_option("batch_dims", defaults.batch_dims);
  add_option("reduce", name_of(step.op->default_reduce));
  // If the input is a loop's value, include_self may be false in the first iteration only. It is
  // then left out, because no single value is right.
  if (step.options.include_self || step.values.at("input").sources<ResultSource>().empty())
    add_option("include_self", step.options.include_self);
  if (step.op->default_bounds) table.insert("bounds", name_of(step.options.bounds));
  table.insert("order", name_of(step.options.order));
  for (const auto& option : step.options.own)
    std::visit([&](const auto& value) { table.insert_or_assign(option.first, value); },
               option.second);
  const auto first_body = body_in_first_iteration(step);
  const std::vector<Step>& body = first_body ? *first_body : step.body;
  for (std::size_t i = 0; i < body.size(); ++i) add_defaults(*table["body"][i].as_table(), body[i]);
}

}  // namespace

std::string resolved_step(toml::table table, const Step& step,
                          const std::filesystem::path& folder) {
  make_paths_absolute(table, folder);
  add_defaults(table, step);
  table.is_inline(false);
  toml::table deck;  // an initializer list would copy the step's literals
  deck.emplace<toml::array>("step").first->second.as_array()->push_back(std::move(table));
  return text(deck, '\n');
}

}  // namespace strew::detail
