cmake_minimum_required(VERSION 3.21)
project(strew VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 probes with the C compiler

set(STREW_BACKEND openmp CACHE STRING "Where kernels run: openmp, serial, cuda or hip")
set_property(CACHE STREW_BACKEND PROPERTY STRINGS openmp serial cuda hip)
set(STREW_MAX_RANK 8 CACHE STRING "The most dimensions that a tensor may have")
set(STREW_THRESHOLDS "" CACHE STRING "A list of NAME=VALUE, for framework/policy/thresholds.hpp")
option(STREW_PORTABLE "Do not use this machine's own vector instructions" OFF)
option(STREW_MPI "Build the distributed plans, and let the command run under mpirun" OFF)
option(STREW_WERROR "Treat warnings in strew's source as errors" OFF)
option(STREW_BUILD_COMMAND "Build the strew command, which needs HDF5" ${PROJECT_IS_TOP_LEVEL})
option(STREW_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STREW_BUILD_BENCHMARKS "Build the benchmarks, which need Google Benchmark and Kokkos Kernels" OFF)
option(STREW_INSTALL "Install strew with the project" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

set(CMAKE_POSITION_INDEPENDENT_CODE ON) # so that shared libraries can use the operators

include(GNUInstallDirs)
include(cmake/Thresholds.cmake)
include(cmake/Backend.cmake)
include(cmake/Flags.cmake)

add_subdirectory(framework)
add_subdirectory(ops)

# What an application links: the operators, and the Kokkos they were built with.
add_library(strew INTERFACE)
add_library(strew::strew ALIAS strew)
target_link_libraries(strew INTERFACE strew_ops Kokkos::kokkos)
if(STREW_MPI)
  add_library(strew::mpi ALIAS strew_mpi_plans)
endif()

if(STREW_BUILD_COMMAND)
  add_subdirectory(apps)
endif()
if(STREW_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks/suite)
endif()
if(STREW_INSTALL)
  include(cmake/Install.cmake)
endif()
if(STREW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
