#include "framework/program/report/xml.hpp"

#include "framework/io/files/utf8.hpp"
#include "ops/core/text.hpp"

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

std::string xml_escaped(const std::string& value) {
  std::string escaped;
  for (const char c : xml_characters(value)) {
    if (std::string_view("<>&\"\t\n\r").find(c) != std::string_view::npos) {
      escaped += text("&#", int{c}, ';');
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace strew::detail
