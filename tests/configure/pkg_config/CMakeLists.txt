# Prints the flags that strew.pc gets from targets with the quirks of real MPI and GPU packages.
cmake_minimum_required(VERSION 3.21)
project(quirks NONE)

add_library(Kokkos::kokkos INTERFACE IMPORTED)
add_library(core STATIC IMPORTED)
add_library(driver UNKNOWN IMPORTED)
add_library(MPI::MPI_CXX INTERFACE IMPORTED)
add_library(atomic INTERFACE) # the project's own, which is not the library of that name

set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_LINK_LIBRARIES "core;$<LINK_ONLY:atomic>")
set_target_properties(core PROPERTIES
  IMPORTED_LOCATION "/my kokkos/libcore.a"
  INTERFACE_INCLUDE_DIRECTORIES "/my kokkos/include"
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-x;hip>;$<$<COMPILE_LANGUAGE:Fortran>:-cpp>"
  INTERFACE_LINK_LIBRARIES "Kokkos::kokkos;driver")
set_target_properties(driver PROPERTIES IMPORTED_LOCATION /cuda/stubs/libcuda.so)
set_target_properties(MPI::MPI_CXX PROPERTIES
  INTERFACE_LINK_OPTIONS "SHELL:-Wl$<COMMA>--enable-new-dtags"
  INTERFACE_LINK_LIBRARIES /mpi/libmpi.so)

set(STREW_MPI ON)
include(GNUInstallDirs)
include(../../../cmake/PkgConfig.cmake)
message("cflags: ${pc_cflags}\nlibs: ${pc_libs}.")
