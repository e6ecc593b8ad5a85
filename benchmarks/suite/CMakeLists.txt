find_package(benchmark REQUIRED)
find_package(KokkosKernels REQUIRED HINTS ${Kokkos_DIR}/../KokkosKernels)
set(STREW_BENCHMARK_OPTIONS "" CACHE STRING "Further compiler options, for the benchmarks alone")
set(flags ${STREW_KERNEL_FLAGS} ${STREW_PROCESSOR_FLAGS} ${STREW_BENCHMARK_OPTIONS})

add_executable(strew_benchmarks rivals.cpp costs.cpp deposit.cpp sorts.cpp job.cpp main.cpp)
target_link_libraries(strew_benchmarks PRIVATE
  strew::strew strew_system strew_source Kokkos::kokkoskernels benchmark::benchmark)
# g++ warns of uninitialised values inside Kokkos Kernels 3.4.
set_source_files_properties(rivals.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
# The baselines are compiled with the same flags as strew's kernels.
target_compile_options(strew_benchmarks PRIVATE ${flags})

if(STREW_MPI AND NOT STREW_ON_GPU)
  add_executable(strew_rank_benchmarks ranks.cpp halos.cpp)
  target_link_libraries(strew_rank_benchmarks PRIVATE strew::mpi strew_source)
  target_compile_options(strew_rank_benchmarks PRIVATE ${flags})
  if(TARGET strew-md)
    # A copy of strew-md, with plain_forces.hpp in place of its forces.hpp.
    foreach(file main.cpp domain.hpp)
      configure_file(${PROJECT_SOURCE_DIR}/apps/md/${file} plain_md/${file} COPYONLY)
    endforeach()
    file(CONFIGURE OUTPUT plain_md/forces.hpp CONTENT "#include \"benchmarks/suite/plain_forces.hpp\"\n")
    add_executable(strew_plain_md ${CMAKE_CURRENT_BINARY_DIR}/plain_md/main.cpp)
    target_include_directories(strew_plain_md PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/plain_md)
    target_link_libraries(strew_plain_md PRIVATE strew::app strew::mpi strew_source)
    target_compile_options(strew_plain_md PRIVATE ${flags})
  endif()
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc)
  endif()
  if(PETSC_FOUND)
    target_link_libraries(strew_rank_benchmarks PRIVATE PkgConfig::PETSC)
    target_compile_definitions(strew_rank_benchmarks PRIVATE STREW_HAS_PETSC)
    # Debian's PETSc loads a Kokkos of its own, which must not share the globals of this one.
    target_link_options(strew_rank_benchmarks PRIVATE LINKER:--exclude-libs,ALL)
  endif()
endif()
