#pragma once

#include <cstdint>

#include "strew/app/views.hpp"

namespace strew::app {

/// Counter-based random numbers, which do not depend on how threads divide the work, and need no
/// checkpoint. Number i is the i-th output of SplitMix64 from the state `seed`.
struct Random {
  std::uint64_t seed;

  [[nodiscard]] KOKKOS_FUNCTION std::uint64_t bits(std::int64_t i) const {
    std::uint64_t z = seed + (static_cast<std::uint64_t>(i) + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
  }

  /// A separate random stream for each i.
  [[nodiscard]] KOKKOS_FUNCTION Random operator[](std::int64_t i) const { return {bits(i)}; }

  /// Number i, as an integer in [0, limit).
  [[nodiscard]] KOKKOS_FUNCTION int below(std::int64_t i, int limit) const {
    return static_cast<int>((bits(i) >> 32) * static_cast<std::uint64_t>(limit) >> 32);
  }

  /// Number i, as a float in [-1, 1).
  [[nodiscard]] KOKKOS_FUNCTION float centred(std::int64_t i) const {
    return static_cast<float>(bits(i) >> 40) * 0x1p-23F - 1;
  }
};

/// Uniform from -limit to limit.
inline Matrix<float> random_matrix(const std::string& label, int rows, int columns, float limit,
                                   Random random) {
  Matrix<float> values = new_matrix<float>(label, rows, columns);
  for_each(
      "random_matrix", rows, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < columns; ++j) values(i, j) = limit * random[i].centred(j);
      });
  return values;
}

}  // namespace strew::app
