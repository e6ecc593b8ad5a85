#pragma once

#include "apps/common/random.hpp"
#include "apps/common/views.hpp"

namespace strew::app {

/// Uniform from -limit to limit.
inline Matrix<float> random_weights(int rows, int columns, float limit, Random random) {
  Matrix<float> weights = new_matrix<float>("a table of weights", rows, columns);
  for_each(
      "random_weights", rows, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < columns; ++j) weights(i, j) = limit * random[i].centred(j);
      });
  return weights;
}

}  // namespace strew::app
