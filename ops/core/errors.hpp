#pragma once

// The errors of the `strew` command, and helpers for throwing. The operators' errors are in
// strew/error.hpp.

#include <new>

#include "ops/core/text.hpp"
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

/// Throws an ArgumentError whose message is these parts, concatenated.
template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  throw ArgumentError(text(parts...));
}

template <class... Parts>
[[noreturn]] void reject_type(const Parts&... parts) {
  throw TypeError(text(parts...));
}

/// Runs `body`. If it throws an operator's error, rethrows the same type with reword(message).
/// A standard container's std::bad_alloc becomes a ResourceError.
template <class Reword, class Body>
auto with_reworded_errors(const Reword& reword, const Body& body) {
  try {
    return body();
  } catch (const IndexError& error) {
    throw IndexError(reword(error.what()));
  } catch (const TypeError& error) {
    throw TypeError(reword(error.what()));
  } catch (const ArgumentError& error) {
    throw ArgumentError(reword(error.what()));
  } catch (const ResourceError& error) {
    throw ResourceError(reword(error.what()));
  } catch (const std::bad_alloc& error) {
    throw ResourceError(reword(message_for(error)));
  }
}

}  // namespace strew::detail
