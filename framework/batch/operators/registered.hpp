#pragma once

// The operators that come through the public interface, strew/batch.hpp.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

/// Throws DeckError if decks could not name the operator, or one of its keys.
void add_operator(Registry& registry, const batch::Operator& op);

}  // namespace strew::detail
