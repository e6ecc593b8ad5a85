#include "framework/batch/deck/deck_text.hpp"

#include <algorithm>
#include <fstream>

namespace strew::detail {
namespace {

/// Where the comment or string that starts at `at` ends. The search stops at the end of the line.
std::size_t end_of_text(std::string_view content, std::size_t at) {
  const char mark = content[at];
  for (++at; at < content.size() && content[at] != '\n'; ++at) {
    if (mark != '#' && content[at] == mark) return at;
    if (mark == '"' && content[at] == '\\') ++at;
  }
  return at - 1;
}

/// Guards against a stack overflow: toml++ recurses for each bracket and each part of a dotted key,
/// and has no limit on the latter.
void refuse_deep_nesting(std::string_view content, const std::string& origin) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t at = 0; at < content.size(); ++at) {
    const char c = content[at];
    if (c == '#' || c == '"' || c == '\'') at = end_of_text(content, at);
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    dots = c == '.' ? dots + 1 : c == ',' || c == '=' || c == '\n' ? 0 : dots;
    if (std::max(brackets, dots) <= max_nesting) continue;
    throw DeckError(text(origin, ':', std::count(content.begin(), content.begin() + at, '\n') + 1,
                         ": a deck can nest at most ", max_nesting, " levels deep"));
  }
}

void make_paths_absolute(toml::node& node, const std::filesystem::path& folder) {
  if (auto* const table = node.as_table()) {
    for (const auto& entry : *table) make_paths_absolute(entry.second, folder);
  } else if (auto* const array = node.as_array()) {
    for (toml::node& entry : *array) make_paths_absolute(entry, folder);
  } else if (auto* const value = node.as_string()) {
    DatasetSource source = DatasetSource::parse(value->get());
    if (source.dataset.empty()) return;
    source.file = absolute(input_path(folder, source.file));
    value->get() = source.name();
  }
}

}  // namespace

toml::table parse_toml(std::string_view content, const std::string& origin) {
  refuse_deep_nesting(content, origin);
  try {
    return toml::parse(content, std::string_view(origin));
  } catch (const toml::parse_error& error) {
    fail_at(error.source(), std::string(error.description()));
  }
}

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
  return parse_toml(content, path.string());
}

std::string resolved_step(toml::table table, const Step& step,
                          const std::filesystem::path& folder) {
  make_paths_absolute(table, folder);
  const auto add_option = [&](std::string_view key, auto value) {
    if (std::count(step.op->options.begin(), step.op->options.end(), key) > 0)
      table.insert(key, value);
  };
  const StepOptions defaults;
  add_option("dim", defaults.dim);
  add_option("batch_dims", defaults.batch_dims);
  add_option("reduce", name_of(step.op->default_reduce));
  add_option("include_self", defaults.include_self);
  table.insert("bounds", name_of(defaults.bounds));
  table.insert("order", name_of(defaults.order));
  table.is_inline(false);
  return text(toml::table{{"step", toml::array{std::move(table)}}}, '\n');
}

std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file) {
  std::string with_slashes = file.string();  // a deck from Windows may use backslashes
  std::replace(with_slashes.begin(), with_slashes.end(), '\\', '/');
  std::error_code ignored;
  const bool is_from_windows = with_slashes != file.string() && !exists(folder / file, ignored);
  return folder / (is_from_windows ? std::filesystem::path(with_slashes) : file);
}

}  // namespace strew::detail
