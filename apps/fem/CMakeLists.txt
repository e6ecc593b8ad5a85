cmake_minimum_required(VERSION 3.21)
project(strew-fem CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(strew REQUIRED COMPONENTS app)
  find_package(KokkosKernels REQUIRED HINTS ${Kokkos_DIR}/../KokkosKernels)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

add_executable(strew-fem main.cpp mesh.cpp)
target_link_libraries(strew-fem PRIVATE strew::app Kokkos::kokkoskernels)
target_compile_options(strew-fem PRIVATE ${STREW_KERNEL_FLAGS}) # no fused multiply-adds
