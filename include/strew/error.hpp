#pragma once

#include <stdexcept>

#include "strew/detail/standard.hpp"

namespace strew {

/// Base of everything that strew throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An invalid operand or option, such as a wrong shape.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// An index that is out of range.
class IndexError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// An operand whose element type the call does not take.
class TypeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Memory or disk ran out.
class ResourceError : public Error {
 public:
  using Error::Error;
};

}  // namespace strew
