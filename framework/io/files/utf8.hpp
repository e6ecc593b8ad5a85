#pragma once

// TOML, JSON and XML hold only UTF-8, but a path may have any bytes.

#include <string>

namespace strew::detail {

/// With U+FFFD in place of whatever is not UTF-8.
std::string valid_utf8(const std::string& bytes);

/// A path that is UTF-8 stays as it is. In any other, % and the bytes beyond ASCII become %XX.
std::string escaped_path(const std::string& path);

/// The inverse of `escaped_path`.
std::string unescaped_path(const std::string& escaped);

}  // namespace strew::detail
