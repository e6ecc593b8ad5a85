#pragma once

// Which rows of an array each rank holds.

#include "ops/core/window.hpp"
#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// All rows on the first rank; an equal part on each; all on each.
enum class Sharding : std::uint8_t { first_rank, even, replicated };

/// `even`, or `first_rank` if there is only one rank.
inline Sharding even_sharding(const Ranks& ranks) {
  return ranks.size() > 1 ? Sharding::even : Sharding::first_rank;
}

inline RowRange rows_of_rank(int rank, int size, Sharding sharding, const Shape& shape) {
  const int64_t rows = at_least_1d(shape)[0];
  if (sharding != Sharding::even)
    return {0, sharding == Sharding::replicated || rank == 0 ? rows : 0};
  const auto start = [&](int64_t of) { return rows / size * of + min(of, rows % size); };
  return {start(rank), start(rank + 1)};
}

inline RowRange rows_for(const Ranks& ranks, Sharding sharding, const Shape& shape) {
  return rows_of_rank(ranks.rank(), ranks.size(), sharding, shape);
}

}  // namespace strew::detail
