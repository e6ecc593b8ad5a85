#pragma once

// The errors of the command. The operators' are in strew/error.hpp.

#include <new>

#include "strew/error.hpp"

namespace strew::detail {

/// A fault in the deck or the command line, found before anything runs.
class DeckError : public Error {
 public:
  using Error::Error;
};

/// A file or dataset that is missing or cannot be read.
class DataError : public Error {
 public:
  using Error::Error;
};

inline const char* message_for(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace strew::detail
