# The processor that the kernels are compiled for. STREW_PROCESSOR_FLAGS is what that adds to Kokkos'
# own flags, and STREW_VECTOR_FLAGS is all of it, for files that do not link Kokkos.

# Those of its Kokkos_ARCH_* for the host. They are inside generator expressions.
set(kokkos_flags "")
if(TARGET Kokkos::kokkoscore)
  get_target_property(options Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
  string(REGEX MATCHALL "-(m(arch|cpu|tune|sve-vector-bits)=|m(avx|sse)|tp=|x(Host|CORE|MIC|AVX|SSE))[^;>, ]*"
    kokkos_flags "${options}")
endif()
list(JOIN kokkos_flags " " shown)
if(STREW_PORTABLE AND kokkos_flags MATCHES "native|Host")
  message(FATAL_ERROR "STREW_PORTABLE is set, but the Kokkos in ${Kokkos_DIR} is built for one machine "
    "(${shown}), and so is all that links it. Take one without Kokkos_ARCH_NATIVE.")
endif()

set(STREW_PROCESSOR_FLAGS "")
if(kokkos_flags)
  message(STATUS "strew: it runs only on processors that suit its Kokkos (${shown})")
elseif(NOT STREW_PORTABLE AND NOT STREW_ON_GPU) # a GPU's node seldom has the processor that builds for it
  strew_accepted_flags(STREW_PROCESSOR_FLAGS -march=native)
endif()

set(STREW_VECTOR_FLAGS ${kokkos_flags} ${STREW_PROCESSOR_FLAGS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The least that Highway needs. Unlike a -march, these take nothing from the user's own flags.
  strew_accepted_flags(oldest -msse4.2 -mpopcnt)
  list(APPEND STREW_VECTOR_FLAGS ${oldest})
endif()
