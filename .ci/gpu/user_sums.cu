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
      items.size(), KOKKOS_LAMBDA(int i) { scatter.access()(i % 7, i % 5) += items(i) * items(0); });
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
