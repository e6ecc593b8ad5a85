# An application that holds strew, and names no backend. ARCH does to its Kokkos what Kokkos_ARCH_* would.
cmake_minimum_required(VERSION 3.21)
project(application CXX)

find_package(Kokkos REQUIRED)
if(ARCH)
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
    "$<$<COMPILE_LANGUAGE:CXX>:-march=${ARCH};-mtune=${ARCH}>")
endif()

get_filename_component(strew ../../.. ABSOLUTE)
add_subdirectory(${strew} strew)

get_source_file_property(flags ${strew}/ops/core/instruction_sets.cpp TARGET_DIRECTORY strew_core
  COMPILE_OPTIONS)
message(STATUS "checked: ${flags}")
