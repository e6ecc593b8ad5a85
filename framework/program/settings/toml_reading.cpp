#include "framework/program/settings/toml_reading.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <numeric>

namespace strew::detail {
namespace {

/// The Levenshtein distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <class T>
const auto& typed(const Field& field, const char* wanted) {
  const auto* const value = field.node.as<T>();
  if (value == nullptr) {
    fail(field.node, "'", field.key, "' must be ", wanted, ", but its type is ", field.node.type());
  }
  return *value;
}

}  // namespace

std::string place_of(const toml::source_region& where) {
  const std::string file = where.path ? *where.path : "deck";
  const bool has_lines = where.begin.line > 0 && !file.starts_with(override_flag);
  return has_lines ? text(file, ':', where.begin.line) : file;
}

void fail_at(const toml::source_region& where, const std::string& message) {
  throw DeckError(text(place_of(where), ": ", message));
}

std::string suggestion(std::string_view unknown, const Names& known) {
  constexpr std::size_t compared = 64;  // the distance takes quadratic time
  std::string_view nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string_view name : known) {
    const std::size_t distance =
        edit_distance(unknown.substr(0, compared), name.substr(0, compared));
    if (distance < least) nearest = name;
    least = std::min(least, distance);
  }
  return known.empty() ? "" : text("; did you mean '", nearest, "'?");
}

std::optional<std::int64_t> as_integer(double number) {
  if (std::trunc(number) != number || std::abs(number) >= 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::string Field::string() const { return typed<std::string>(*this, "a string").get(); }
bool Field::boolean() const { return typed<bool>(*this, "true or false").get(); }
const toml::array& Field::array() const { return typed<toml::array>(*this, "an array"); }
const toml::table& Field::table() const { return typed<toml::table>(*this, "a table"); }

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  const auto whole = node.is_floating_point() ? as_integer(real()) : std::nullopt;
  const std::int64_t value = whole ? *whole : typed<std::int64_t>(*this, "an integer").get();
  if (value < least) fail(node, "'", key, "' must be at least ", least, ", but is ", value);
  if (value > most) fail(node, "'", key, "' must be at most ", most, ", but is ", value);
  return value;
}

Scalar Field::number() const {
  if (const auto* const value = node.as_boolean()) return value->get();
  if (const auto* const value = node.as_integer()) return value->get();
  return typed<double>(*this, "a number").get();
}

double Field::real() const {
  return node.is_integer() ? static_cast<double>(number().real())
                           : typed<double>(*this, "a number").get();
}

Shape Field::integers(std::int64_t least) const {
  if (array().size() > max_rank) fail(node, "'", key, "' has more than ", max_rank, " dimensions");
  Shape values;
  for (const toml::node& entry : array()) {
    values.push_back(Field{entry, key}.integer(least, std::numeric_limits<std::int64_t>::max()));
  }
  return values;
}

std::size_t Field::one_of(const Names& names) const {
  const std::string name = string();
  const auto found = std::find(names.begin(), names.end(), lower_case(name));
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  std::string choices;
  for (const std::string_view known : names) choices += text(choices.empty() ? "" : ", ", known);
  fail(node, "unknown ", key, " '", name, "'", suggestion(name, names), " The choices are ",
       choices);
}

std::optional<Field> find(const toml::table& table, std::string_view key) {
  const toml::node* const node = table.get(key);
  if (node == nullptr) return std::nullopt;
  return Field{*node, key};
}

Field require(const toml::table& table, std::string_view key, std::string_view owner) {
  const auto field = find(table, key);
  if (!field) fail(table, owner, " needs the key '", key, "'");
  return *field;
}

void refuse_unknown_keys(const toml::table& table, const Names& known, std::string_view owner) {
  for (const auto& entry : table) {
    const std::string_view key = entry.first.str();
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      fail_at(entry.first.source(),
              text("unknown key '", key, "' in ", owner, suggestion(key, known)));
    }
  }
}

}  // namespace strew::detail
