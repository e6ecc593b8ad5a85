// With any of the macros defined, or with -ffast-math, this must not compile, and the compiler must
// say why.

#include <Kokkos_Core.hpp>

#include "strew/accumulator.hpp"
#include "strew/strew.hpp"

#ifdef CONST_DESTINATION
using Destination = Kokkos::View<const float*, strew::ExecutionSpace>;
#else
using Destination = Kokkos::View<float*, strew::ExecutionSpace>;
#endif

#ifndef FOREIGN_MEMORY
using Source = Kokkos::View<const float*, strew::ExecutionSpace>;
#elif defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
using Source =
    Kokkos::View<const float*, std::conditional_t<strew::detail::on_gpu, Kokkos::HostSpace,
                                                  Kokkos::DefaultExecutionSpace> >;
#else
// A build for the host has no other memory space, so this stands in for a View in one.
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
