#pragma once

// Typed values from a deck or a parameter file, with errors that give the file and line.

#include <toml++/toml.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"
#include "strew/scalar.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

using Names = std::vector<std::string_view>;

/// Starts the TOML source path of a value that comes from an override instead of a file.
inline constexpr std::string_view override_flag = "--set ";

std::string place_of(const toml::source_region& where);
[[noreturn]] void fail_at(const toml::source_region& where, const std::string& message);

template <class... Parts>
[[noreturn]] void fail(const toml::node& node, const Parts&... parts) {
  fail_at(node.source(), text(parts...));
}

/// "; did you mean 'x'?" for the nearest of the known names, if there are any.
std::string suggestion(std::string_view unknown, const Names& known);

/// A value in the deck, and its key for error messages.
struct Field {
  const toml::node& node;
  std::string_view key;

  [[nodiscard]] std::string string() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] Scalar number() const;  ///< also accepts a bool
  [[nodiscard]] double real() const;    ///< also accepts an integer
  [[nodiscard]] Shape integers(std::int64_t least) const;
  [[nodiscard]] const toml::array& array() const;
  [[nodiscard]] const toml::table& table() const;

  /// The position of this string among the names.
  [[nodiscard]] std::size_t one_of(const Names& names) const;

  template <class Enum>
  [[nodiscard]] Enum enumerator() const {
    constexpr auto names = names_of(Enum{});
    return static_cast<Enum>(one_of({names.begin(), names.end()}));
  }
};

std::optional<Field> find(const toml::table& table, std::string_view key);
Field require(const toml::table& table, std::string_view key, std::string_view owner);
void refuse_unknown_keys(const toml::table& table, const Names& known, std::string_view owner);

/// For an integer that is written like 1e3. Nothing if it has a fraction, or may have been rounded.
std::optional<std::int64_t> as_integer(double number);

}  // namespace strew::detail
