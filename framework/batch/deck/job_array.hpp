#pragma once

#include "framework/batch/deck/deck.hpp"

namespace strew::detail {

struct ArrayTask {
  /// K/N. Throws DeckError.
  static ArrayTask parse(const std::string& fraction);

  /// NAME.K-of-N.h5 for NAME.h5.
  [[nodiscard]] std::filesystem::path output_for(std::filesystem::path output) const;

  /// Steps that read one another's results form a chain. The chains are dealt out in turn.
  [[nodiscard]] Deck part_of(Deck deck) const;

  std::size_t number = 0;
  std::size_t count = 1;
};

}  // namespace strew::detail
