#include "framework/batch/deck/overrides.hpp"

#include "framework/io/files/utf8.hpp"
#include "framework/program/settings/toml_parsing.hpp"

namespace strew::detail {
namespace {

/// Parses an override's value into a table with the one key `value`. Errors name the flag.
toml::table parse_value(const std::string& value, bool must_be_text, const std::string& origin) {
  const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
  const bool is_nested = value.starts_with('[') || value.starts_with('{');
  try {
    toml::table parsed = parse_toml("value = " + value, origin);
    const toml::node& node = *parsed.get("value");
    const bool is_plain = (node.is_number() || node.is_boolean()) && !must_be_text;
    if (parsed.size() == 1 && (is_quoted || is_nested || is_plain)) return parsed;
  } catch (const DeckError&) {
    if (is_quoted || is_nested) throw;
  }
  toml::table parsed = parse_toml("value = ''", origin);
  parsed["value"].as_string()->get() = value;  // bypasses the parser, which takes only UTF-8
  return parsed;
}

/// Finds the step whose name starts `path`, and removes that prefix. Names may contain dots, so the
/// longest match wins.
toml::table* step_named_by(std::string_view& path, toml::array* steps, const std::string& origin) {
  toml::table* found = nullptr;
  std::size_t length = 0;
  Names names;
  if (steps != nullptr) {
    for (toml::node& step : *steps) {
      const auto name = step.at_path("name").value<std::string_view>();
      if (!name) continue;
      names.push_back(*name);
      if (name->size() >= length && path.starts_with(text(*name, '.'))) {
        found = step.as_table();
        length = name->size() + 1;
      }
    }
  }
  if (found == nullptr) {
    const std::string_view name = path.substr(0, path.find('.'));
    throw DeckError(text(origin, ": there is no step '", name, '\'', suggestion(name, names)));
  }
  path.remove_prefix(length);
  constexpr std::string_view body = "body.";
  if (!path.starts_with(body) || !found->contains("body")) return found;
  path.remove_prefix(body.size());
  return step_named_by(path, (*found)["body"].as_array(), origin);
}

/// The table at `key`. Any other value is first wrapped in `{ from = ... }`, so that it can take a
/// slice or a type.
toml::table& table_at(toml::table& owner, const toml::key& key, const std::string& origin) {
  toml::node* const node = owner.get(key);
  if (node != nullptr && node->is_table()) return *node->as_table();
  toml::table holder = parse_toml("value = {}", origin);
  toml::table& table = *holder["value"].as_table();
  if (node != nullptr) table.insert("from", std::move(*node));
  return *owner.insert_or_assign(key, std::move(table)).first->second.as_table();
}

}  // namespace

void apply_override(const std::string& setting, toml::table& deck) {
  const std::string origin = text(override_flag, setting);
  const std::size_t equals = setting.find('=');
  std::string_view path = std::string_view(setting).substr(0, equals);
  const auto dots = std::count(path.begin(), path.end(), '.');
  if (equals == std::string::npos || (dots == 0 && path != "output") || dots > max_nesting)
    throw DeckError(origin + ": it must be STEP.KEY=VALUE, or output=FILE");
  toml::table* table = dots == 0 ? &deck : step_named_by(path, deck["step"].as_array(), origin);
  const auto key_of = [&](std::string_view name) {
    return toml::key(name, toml::source_region{{}, {}, std::make_shared<std::string>(origin)});
  };
  for (std::size_t dot = 0; (dot = path.find('.')) != std::string_view::npos;) {
    table = &table_at(*table, key_of(path.substr(0, dot)), origin);
    path.remove_prefix(dot + 1);
  }
  const std::string value = setting.substr(equals + 1);
  const DatasetSource source = DatasetSource::parse(value);
  const std::string words = path == "output" ? "" : source.dataset.empty() ? value : source.dataset;
  if (valid_utf8(words) != words)
    throw DeckError(origin + ": only a file's path may be other than UTF-8");
  const bool must_be_text =
      path == "slice" || path == "field" || path == "name" || path == "output";
  toml::table parsed = parse_value(value, must_be_text, origin);
  table->insert_or_assign(key_of(path), std::move(*parsed.get("value")));
}

void add_default_tolerance(const Tolerance& tolerance, toml::table& deck) {
  toml::table keys;
  if (const auto* const distance = std::get_if<Distance>(&tolerance)) {
    keys = toml::table{{"abs", distance->abs}, {"rel", distance->rel}};
  } else if (const auto* const ulps = std::get_if<Ulps>(&tolerance)) {
    keys = toml::table{{"ulp", static_cast<int64_t>(ulps->count)}};
  }
  keys.is_inline(true);
  toml::array* const steps = deck["step"].as_array();
  if (steps == nullptr || keys.empty()) return;
  for (toml::node& step : *steps) {
    if (step.is_table()) step.as_table()->insert("tolerance", keys);
  }
}

}  // namespace strew::detail
