find_package(benchmark REQUIRED)
find_package(KokkosKernels REQUIRED HINTS ${Kokkos_DIR}/../KokkosKernels)
set(STREW_BENCHMARK_OPTIONS "" CACHE STRING "Further compiler options, for the benchmarks alone")

add_executable(strew_benchmarks rivals.cpp costs.cpp deposit.cpp job.cpp main.cpp)
target_link_libraries(strew_benchmarks PRIVATE
  strew::strew strew_source Kokkos::kokkoskernels benchmark::benchmark)
# g++ warns of uninitialised values inside Kokkos Kernels 3.4.
set_source_files_properties(rivals.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
# The baselines are compiled with the same flags as strew's kernels.
target_compile_options(strew_benchmarks PRIVATE ${STREW_KERNEL_FLAGS} ${STREW_BENCHMARK_OPTIONS})

if(STREW_MPI AND NOT STREW_ON_GPU)
  add_executable(strew_rank_benchmarks ranks.cpp halos.cpp)
  target_link_libraries(strew_rank_benchmarks PRIVATE strew::mpi strew_source)
  target_compile_options(strew_rank_benchmarks PRIVATE ${STREW_KERNEL_FLAGS} ${STREW_BENCHMARK_OPTIONS})
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc)
  endif()
  if(PETSC_FOUND)
    target_link_libraries(strew_rank_benchmarks PRIVATE PkgConfig::PETSC)
    target_compile_definitions(strew_rank_benchmarks PRIVATE STREW_HAS_PETSC)
  endif()
endif()
