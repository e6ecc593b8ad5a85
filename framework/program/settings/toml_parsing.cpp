#include "framework/program/settings/toml_parsing.hpp"

#include <algorithm>
#include <fstream>

#include "framework/io/files/utf8.hpp"

namespace strew::detail {
namespace {

/// The position after the part of a key that starts at `at`, with the blanks around it. It is npos
/// if no part starts there.
std::size_t end_of_key_part(std::string_view content, std::size_t at) {
  const std::size_t first = content.find_first_not_of(" \t", at);
  if (first == std::string_view::npos) return first;
  const char quote = content[first];
  if (quote == '"' || quote == '\'') {
    for (at = first + 1; at < content.size() && content[at] != quote; ++at) {
      if (quote == '"' && content[at] == '\\') ++at;
    }
    ++at;
  } else {
    at = content.find_first_of(" \t\n.,=]\"'", first);
  }
  return at == first ? std::string_view::npos : content.find_first_not_of(" \t", at);
}

/// toml++ limits the nesting of brackets, but recurses without limit for the parts of a key.
void refuse_long_keys(std::string_view content, const std::string& origin) {
  for (std::size_t dot = 0; (dot = content.find('.', dot)) != std::string_view::npos; ++dot) {
    std::size_t at = dot;
    for (int parts = 1; at < content.size() && content[at] == '.'; ++parts) {
      if (parts == max_key_parts) {
        const auto line = static_cast<toml::source_index>(
            std::count(content.begin(), content.begin() + dot, '\n') + 1);
        fail_at({{line, 1}, {line, 1}, std::make_shared<std::string>(origin)},
                text("a dotted key or name can have at most ", max_key_parts, " parts"));
      }
      at = end_of_key_part(content, at + 1);
    }
  }
}

void refuse_deep_nesting(const toml::node& node, int depth) {
  if (depth > max_nesting) fail(node, "values can nest at most ", max_nesting, " levels deep");
  if (const auto* const table = node.as_table()) {
    for (const auto& entry : *table) refuse_deep_nesting(entry.second, depth + 1);
  } else if (const auto* const array = node.as_array()) {
    for (const toml::node& entry : *array) refuse_deep_nesting(entry, depth + 1);
  }
}

}  // namespace

toml::table parse_toml(std::string_view content, const std::string& origin) {
  refuse_long_keys(content, origin);
  try {
    toml::table root = toml::parse(content, std::string_view(origin));
    refuse_deep_nesting(root, 0);
    return root;
  } catch (const toml::parse_error& error) {
    fail_at(error.source(), std::string(error.description()));
  }
}

toml::table read_toml(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& why) { throw DeckError(path.string() + ": " + why); };
  std::error_code ignored;
  if (is_directory(path, ignored)) refuse("this is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(std::generic_category().message(errno));
  std::string content;
  for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
    if (content.size() == max_deck_bytes)
      refuse(
          text("this file can have at most ", max_deck_bytes >> 20, " MiB; put its data in HDF5"));
    content += *next;
  }
  return parse_toml(content, path.string());
}

std::filesystem::path input_path(const std::filesystem::path& folder,
                                 const std::filesystem::path& file) {
  std::error_code ignored;
  const std::string unescaped = unescaped_path(file);
  const bool is_escaped = unescaped != file.string() && !exists(folder / file, ignored);
  return folder / (is_escaped ? std::filesystem::path(unescaped) : file);
}

}  // namespace strew::detail
