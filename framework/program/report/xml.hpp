#pragma once

#include <pugixml.hpp>
#include <string>
#include <utility>

namespace strew::detail {

/// With replacements for what XML cannot hold even escaped, but file and dataset names can: control
/// characters and broken UTF-8.
std::string xml_characters(const std::string& value);

/// The attributes' values may be any bytes.
pugi::xml_node add_element(
    pugi::xml_node parent, const char* name,
    std::initializer_list<std::pair<const char*, std::string>> attributes = {});

std::string xml_text(const pugi::xml_document& document);

}  // namespace strew::detail
