// With any of the macros defined, or with -ffast-math, this must not compile, and the compiler must
// say why.

#include <Kokkos_Core.hpp>

#include "strew/accumulator.hpp"
#include "strew/strew.hpp"

#ifdef OFFSET_VIEW
#include <Kokkos_OffsetView.hpp>

void take_from(strew::Context& context, const strew::Tensor& result, const strew::Index& index,
               const Kokkos::Experimental::OffsetView<float*, strew::ExecutionSpace>& input) {
  strew::take(context, result, input, index);
}
#endif

#ifdef BEYOND_SUMS
#include "strew/scatter_view.hpp"

strew::ScatterView<float*, Kokkos::LayoutRight, Kokkos::DefaultExecutionSpace, strew::ScatterMax>
    most;
strew::ScatterView<Kokkos::complex<float>*> waves;

void ask_too_much(strew::ScatterView<float*>& sums) {
  static_cast<void>(sums.subview());
  sums.resize(5);
  sums.access()(0) *= 2;
}
#endif

#ifdef CONST_DESTINATION
using Destination = Kokkos::View<const float*, strew::ExecutionSpace>;
#else
using Destination = Kokkos::View<float*, strew::ExecutionSpace>;
#endif

#ifndef FOREIGN_MEMORY
using Source = Kokkos::View<const float*, strew::ExecutionSpace>;
#else
// Stands for a View in a memory space that is neither the host's nor this build's.
struct DeviceMemory {
  using memory_space = DeviceMemory;
  using execution_space = Kokkos::DefaultExecutionSpace;
};
struct Source : Kokkos::View<const float*> {
  using memory_space = DeviceMemory;
};
#endif

void look_up(strew::Context& context, const Destination& result, const Source& input,
             const strew::Index& index) {
  strew::take(context, result, input, index);
}
