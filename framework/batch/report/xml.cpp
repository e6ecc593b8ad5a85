#include "framework/batch/report/xml.hpp"

#include <nlohmann/json.hpp>

#include "framework/core/text.hpp"

namespace strew::detail {

std::string xml_escaped(const std::string& value) {
  using nlohmann::json;
  const std::string valid =
      json::parse(json(value).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string escaped;
  for (const char c : valid) {
    if (std::string_view("<>&\"\t\n\r").find(c) != std::string_view::npos) {
      escaped += text("&#", int{c}, ';');
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return escaped;
}

}  // namespace strew::detail
