#pragma once

#include <string>

namespace strew::detail {

/// With replacements for what XML cannot hold, even escaped.
std::string xml_characters(const std::string& value);

/// For an element's text, or an attribute in double quotes. XML cannot hold control characters or
/// broken UTF-8, which file and dataset names can; those are replaced.
std::string xml_escaped(const std::string& value);

}  // namespace strew::detail
