#pragma once

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

/// The operators that decks can name: strew's own, and those of the program. Throws DeckError.
Registry deck_operators(const std::vector<batch::Operator>& added = {});

}  // namespace strew::detail
