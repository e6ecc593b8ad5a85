#include "framework/io/files/utf8.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "ops/core/text.hpp"

namespace strew::detail {

std::string valid_utf8(const std::string& bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string escaped_path(const std::string& path) {
  if (valid_utf8(path) == path) return path;
  std::string escaped;
  for (const char c : path) {
    const int byte = static_cast<unsigned char>(c);
    escaped += byte < 0x80 && c != '%' ? text(c) : text('%', std::hex, std::uppercase, byte);
  }
  return escaped;
}

std::string unescaped_path(const std::string& escaped) {
  if (escaped.find('%') == std::string::npos) return escaped;
  std::string path;
  for (std::size_t at = 0; at < escaped.size(); ++at) {
    auto byte = static_cast<unsigned char>(escaped[at]);
    if (byte == '%' && at + 2 < escaped.size()) {
      std::from_chars(&escaped[at + 1], &escaped[at + 3], byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  return escaped_path(path) == escaped ? path : escaped;
}

}  // namespace strew::detail
