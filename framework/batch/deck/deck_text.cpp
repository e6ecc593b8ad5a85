#include "framework/batch/deck/deck_text.hpp"

#include <algorithm>
#include <fstream>

#include "framework/batch/deck/step_options.hpp"
#include "framework/io/utf8.hpp"
#include "framework/system/memory_limit.hpp"

namespace strew::detail {
namespace {

/// What one element of a literal takes while a deck is read.
constexpr int64_t least_bytes_per_value = 100;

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
  // No one value holds for a step that leaves a loop's value out in the first iteration alone.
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

toml::table read_toml(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& why) { throw DeckError(path.string() + ": " + why); };
  std::error_code ignored;
  if (is_directory(path, ignored)) refuse("this is a folder, not a deck");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(std::generic_category().message(errno));
  std::string content;
  for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
    if (content.size() == max_deck_bytes)
      refuse(text("a deck can have at most ", max_deck_bytes >> 20, " MiB; put its data in HDF5"));
    content += *next;
  }
  // Linux would rather kill the process than fail one of so many small allocations.
  if (std::count(content.begin(), content.end(), ',') > host_memory_limit() / least_bytes_per_value)
    throw std::bad_alloc();
  return parse_toml(content, path.string());
}

std::string resolved_step(toml::table table, const Step& step,
                          const std::filesystem::path& folder) {
  make_paths_absolute(table, folder);
  add_defaults(table, step);
  table.is_inline(false);
  toml::table deck;  // an initializer list would copy the step's literals
  deck.emplace<toml::array>("step").first->second.as_array()->push_back(std::move(table));
  return text(deck, '\n');
}

std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file) {
  std::error_code ignored;
  const std::string unescaped = unescaped_path(file);
  if (unescaped != file.string() && !exists(folder / file, ignored)) return folder / unescaped;
  std::string with_slashes = file.string();  // a deck from Windows may use backslashes
  std::replace(with_slashes.begin(), with_slashes.end(), '\\', '/');
  const bool is_from_windows = with_slashes != file.string() && !exists(folder / file, ignored);
  return folder / (is_from_windows ? std::filesystem::path(with_slashes) : file);
}

}  // namespace strew::detail
