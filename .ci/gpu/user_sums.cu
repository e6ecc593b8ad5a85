// The exact sums that are compiled into a user's own kernels.

#include <Kokkos_Core.hpp>

#include "strew/scatter_view.hpp"

template <class T>
T add_in_kernels(strew::Context& context, const Kokkos::View<T**>& grid,
                 const Kokkos::View<const T*>& items) {
  const strew::Accumulator sums(context, grid);
  Kokkos::parallel_for(
      items.size(), KOKKOS_LAMBDA(int i) {
        auto cell = sums.access();
        cell(i % 7, i % 5) += items(i);
      });
  sums.contribute(context);

  auto scatter = strew::create_scatter_view(grid, {.resolution = 0x1p-30});
  scatter.reset_except(grid);
  Kokkos::parallel_for(
      items.size(),
      KOKKOS_LAMBDA(int i) { scatter.access()(i % 7, i % 5) += items(i) * items(0); });
  strew::contribute(grid, scatter);
  scatter = {};

  strew::ExactSum<T> total;
  Kokkos::parallel_reduce(
      items.size(), KOKKOS_LAMBDA(int i, strew::ExactSum<T>& sum) { sum += items(i); },
      Kokkos::Sum<strew::ExactSum<T>>(total));
  return total.value();
}

template float add_in_kernels(strew::Context&, const Kokkos::View<float**>&,
                              const Kokkos::View<const float*>&);
template double add_in_kernels(strew::Context&, const Kokkos::View<double**>&,
                               const Kokkos::View<const double*>&);

/// Its arrays stay in registers only if the loops are unrolled, which a long inline addition
/// prevents.
void add_to_corners(const strew::Accumulator<double, 3>& sums,
                    const Kokkos::View<const double* [3]>& positions) {
  Kokkos::parallel_for(
      positions.extent(0), KOKKOS_LAMBDA(int p) {
        double shares[3][4];
        for (int axis = 0; axis < 3; ++axis) {
          for (int i = 0; i < 4; ++i) shares[axis][i] = positions(p, axis) * (i + 0.5);
        }
        auto cell = sums.access();
        for (int i = 0; i < 4; ++i) {
          for (int j = 0; j < 4; ++j) {
            for (int k = 0; k < 4; ++k) cell(i, j, k) += shares[0][i] * shares[1][j] * shares[2][k];
          }
        }
      });
}
