cmake_minimum_required(VERSION 3.21)
project(strew-md CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(strew REQUIRED COMPONENTS app)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

add_executable(strew-md main.cpp)
target_link_libraries(strew-md PRIVATE strew::app strew::distributed)
# No fused multiply-adds, and the vector instructions that strew itself uses.
target_compile_options(strew-md PRIVATE ${STREW_KERNEL_FLAGS} ${STREW_PROCESSOR_FLAGS})
