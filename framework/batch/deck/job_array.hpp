#pragma once

#include "framework/batch/deck/deck.hpp"

namespace strew::detail {

struct ArrayTask {
  /// Parses "K/N". Throws DeckError.
  static ArrayTask parse(const std::string& fraction);

  /// NAME.K-of-N.h5 for NAME.h5.
  [[nodiscard]] std::filesystem::path output_for(std::filesystem::path output) const;

  /// This task's steps. Steps that read one another's results form a chain, and the chains are
  /// assigned to the tasks round-robin.
  [[nodiscard]] Deck part_of(Deck deck) const;

  std::size_t number = 0;
  std::size_t count = 1;
};

}  // namespace strew::detail
