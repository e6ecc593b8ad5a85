#pragma once

#include <ostream>
#include <sstream>
#include <string>

#include "strew/scalar.hpp"
#include "strew/shape.hpp"

namespace strew {

std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Scalar& value);

namespace detail {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// Changes only ASCII letters.
std::string lower_case(std::string content);

}  // namespace detail
}  // namespace strew
