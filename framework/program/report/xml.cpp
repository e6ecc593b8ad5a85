#include "framework/program/report/xml.hpp"

#include <sstream>

#include "framework/io/files/utf8.hpp"

namespace strew::detail {

std::string xml_characters(const std::string& value) {
  std::string valid = valid_utf8(value);
  for (const std::string_view banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = valid.find(banned, at)) != std::string::npos;)
      valid.replace(at, banned.size(), "\uFFFD");
  }
  for (char& c : valid) {
    if (static_cast<unsigned char>(c) < ' ' && c != '\t' && c != '\n' && c != '\r') c = '?';
  }
  return valid;
}

pugi::xml_node add_element(pugi::xml_node parent, const char* name,
                           std::initializer_list<std::pair<const char*, std::string>> attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes)
    element.append_attribute(key) = xml_characters(value).c_str();
  return element;
}

std::string xml_text(const pugi::xml_document& document) {
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace strew::detail
