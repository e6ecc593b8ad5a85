include(CheckCXXCompilerFlag)

# Sets `result` to those of the flags that the compiler takes.
function(strew_accepted_flags result)
  set(accepted "")
  set(CMAKE_REQUIRED_QUIET ON)
  foreach(flag IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER "STREW_ACCEPTS${flag}" is_accepted)
    check_cxx_compiler_flag(${flag} ${is_accepted})
    if(${is_accepted})
      list(APPEND accepted ${flag})
    endif()
  endforeach()
  set(${result} ${accepted} PARENT_SCOPE)
endfunction()

# The same bits on every backend need plain IEEE arithmetic, whatever the user's flags and the
# compiler's defaults are.
if(CMAKE_CXX_COMPILER_ID STREQUAL NVHPC)
  set(STREW_IEEE_FLAGS -Kieee -Mnofma -Mnoflushz -Mnodaz)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
  set(STREW_IEEE_FLAGS -fp-model=precise -ffp-contract=off)
else()
  set(STREW_IEEE_FLAGS -fno-fast-math -ffp-contract=off)
endif()

# Settings for all of strew's own source.
add_library(strew_source INTERFACE)
target_include_directories(strew_source INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
strew_accepted_flags(STREW_WARNINGS -Wall -Wextra -Wconversion)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang|LLVM")
  # The first is as g++ defines -Wconversion. `omp simd` only permits vectors, and Clang warns
  # wherever it finds none to use.
  list(APPEND STREW_WARNINGS -Wno-sign-conversion -Wno-pass-failed)
endif()
if(STREW_WERROR)
  list(APPEND STREW_WARNINGS -Werror)
endif()
target_compile_options(strew_source INTERFACE ${STREW_WARNINGS} ${STREW_IEEE_FLAGS})

# For files that the host's compiler builds. Without traps, which nobody enables for kernels, loops
# with selects can be vectorised.
strew_accepted_flags(STREW_SIMD_FLAGS -fopenmp-simd -fno-trapping-math)
strew_accepted_flags(STREW_NO_ERRNO -fno-math-errno)
strew_accepted_flags(STREW_NO_VECTORS -fno-tree-vectorize)

set(STREW_KERNEL_FLAGS ${STREW_IEEE_FLAGS})
if(NOT STREW_ON_GPU)
  list(APPEND STREW_KERNEL_FLAGS ${STREW_SIMD_FLAGS})
endif()
if("CUDA" IN_LIST Kokkos_DEVICES AND NOT Kokkos_CXX_COMPILER_ID MATCHES "Clang|NVHPC")
  list(APPEND STREW_KERNEL_FLAGS --fmad=false)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Processor.cmake)
foreach(flags STREW_KERNEL_FLAGS STREW_PROCESSOR_FLAGS)
  set(${flags} "${${flags}}" CACHE INTERNAL "For the kernels of a project that holds strew")
endforeach()

add_library(strew_headers INTERFACE)
target_include_directories(strew_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_features(strew_headers INTERFACE cxx_std_20)

# For files with no kernel for a GPU, whose compiler may refuse them or crash.
add_library(strew_host_only INTERFACE)
if(CMAKE_CXX_COMPILER MATCHES "hipcc$")
  target_compile_options(strew_host_only INTERFACE "SHELL:-x c++")
elseif(CMAKE_CXX_COMPILER MATCHES "nvcc_wrapper$")
  target_compile_options(strew_host_only INTERFACE --host-only)
endif()

# Compiles the targets' files several at a time. Outside the kernels, most of a file's time goes to
# the standard headers, which a batch reads once. GPU builds stay file by file, so that they find a
# missing #include.
function(strew_compile_in_batches)
  if(NOT DEFINED CMAKE_UNITY_BUILD AND NOT STREW_ON_GPU)
    set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  endif()
endfunction()

# For code whose speed does not show in any result. It compiles in half the time of -O3.
set(STREW_LIGHT_OPTIMISATION $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
