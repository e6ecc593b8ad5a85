#pragma once

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

/// The operators that decks can name.
const Registry& deck_operators();

}  // namespace strew::detail
