#include "framework/program/settings/toml_parsing.hpp"

#include <pthread.h>
#include <algorithm>
#include <fstream>
#include <future>

#include "framework/io/files/utf8.hpp"
#include "framework/system/memory_limit.hpp"

namespace strew::detail {
namespace {

/// What one element of a literal takes while a deck is read.
constexpr int64_t least_bytes_per_value = 100;

// toml++ limits brackets, but recurses without limit for the parts of a dotted key. So it gets a
// stack that is large enough for the deepest tree that the text could possibly hold.
constexpr std::size_t stack_bytes_per_level = 1024;
constexpr std::size_t usual_stack_bytes = std::size_t{8} << 20;
constexpr std::size_t most_dots = std::size_t{1} << 20;

/// The dots that lead up to another dot or a quote. These include all but the last of any key, and
/// none of a number's.
std::size_t inner_dots(std::string_view content) {
  std::size_t count = 0;
  bool is_after_dot = false;
  for (const char c : content) {
    if (std::string_view(".\"'=,:/]\n").find(c) == std::string_view::npos) continue;
    if (is_after_dot && (c == '.' || c == '"' || c == '\'')) ++count;
    is_after_dot = c == '.';
  }
  return count;
}

void refuse_deep_nesting(const toml::node& node, int depth) {
  if (depth > max_nesting) fail(node, "a deck can nest at most ", max_nesting, " levels deep");
  if (const auto* const table = node.as_table()) {
    for (const auto& entry : *table) refuse_deep_nesting(entry.second, depth + 1);
  } else if (const auto* const array = node.as_array()) {
    for (const toml::node& entry : *array) refuse_deep_nesting(entry, depth + 1);
  }
}

toml::table parse_shallow(std::string_view content, const std::string& origin) {
  try {
    toml::table root = toml::parse(content, std::string_view(origin));
    refuse_deep_nesting(root, 0);
    return root;
  } catch (const toml::parse_error& error) {
    fail_at(error.source(), std::string(error.description()));
  }
}

/// A std::thread cannot be given the size of its stack.
toml::table run_with_stack(std::size_t bytes, std::packaged_task<toml::table()> task) {
  const auto run = [](void* work) -> void* {
    (*static_cast<decltype(task)*>(work))();
    return nullptr;
  };
  auto result = task.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::bad_alloc();
  pthread_join(thread, nullptr);
  return result.get();
}

}  // namespace

toml::table parse_toml(std::string_view content, const std::string& origin) {
  const std::size_t dots = inner_dots(content);
  if (dots <= max_nesting) return parse_shallow(content, origin);
  if (dots > most_dots) {
    throw DeckError(text(origin, ": a deck can nest at most ", max_nesting,
                         " levels deep, and its ", "dotted keys and names can have at most ",
                         most_dots, " parts in all"));
  }
  return run_with_stack(
      usual_stack_bytes + dots * stack_bytes_per_level,
      std::packaged_task<toml::table()>([&] { return parse_shallow(content, origin); }));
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
  // Linux would rather kill the process than fail one of so many small allocations.
  if (std::count(content.begin(), content.end(), ',') > host_memory_limit() / least_bytes_per_value)
    throw std::bad_alloc();
  return parse_toml(content, path.string());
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
