#include "ops/core/text.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace strew {
namespace {

/// The shortest text that reads back as the value. The only values of a Scalar that a double cannot
/// hold are 64-bit integers, so anything else is printed as a double.
std::string digits(long double value) {
  std::array<char, 64> buffer{};
  char* const last = buffer.data() + buffer.size();
  const bool is_integer = value == std::trunc(value) && std::abs(value) <= 0x1p64L;
  const auto written = is_integer
                           ? std::to_chars(buffer.data(), last, value, std::chars_format::fixed)
                           : std::to_chars(buffer.data(), last, static_cast<double>(value));
  return {buffer.data(), written.ptr};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  out << '[';
  for (int dim = 0; dim < shape.rank(); ++dim) out << (dim > 0 ? ", " : "") << shape[dim];
  return out << ']';
}

std::ostream& operator<<(std::ostream& out, const Scalar& value) {
  out << digits(value.real());
  if (value.imag() != 0) out << (value.imag() < 0 ? "" : "+") << digits(value.imag()) << 'i';
  return out;
}

std::string detail::lower_case(std::string content) {
  for (char& c : content) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return content;
}

}  // namespace strew
