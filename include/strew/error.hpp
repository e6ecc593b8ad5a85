#pragma once

#include <stdexcept>

#include "strew/detail/standard.hpp"

namespace strew {

/// Base of strew's exceptions. If the host's memory runs out, a call that is not an operator's
/// may also throw std::bad_alloc.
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

/// Memory or disk ran out, an Accumulator on a GPU needs more `range_bits`, or the processor lacks
/// instructions that this build uses.
class ResourceError : public Error {
 public:
  using Error::Error;
};

}  // namespace strew
