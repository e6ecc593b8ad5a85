cmake_minimum_required(VERSION 3.21)
project(strew-gcn CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(strew REQUIRED COMPONENTS app)
  find_package(KokkosKernels REQUIRED HINTS ${Kokkos_DIR}/../KokkosKernels)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

add_executable(strew-gcn main.cpp)
target_link_libraries(strew-gcn PRIVATE strew::app Kokkos::kokkoskernels)
# No fused multiply-adds, and the vector instructions that strew itself uses.
target_compile_options(strew-gcn PRIVATE ${STREW_KERNEL_FLAGS} ${STREW_PROCESSOR_FLAGS})
