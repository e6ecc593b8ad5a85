# Compiles every file that includes Kokkos with nvcc, against headers alone.
cmake_minimum_required(VERSION 3.21)
project(strew_cuda_check VERSION 0 LANGUAGES NONE)
set(root ${PROJECT_SOURCE_DIR}/../..)
set(generated ${PROJECT_BINARY_DIR}/include)

# Kokkos' five configuration headers, for CUDA and Serial.
file(STRINGS ${KOKKOS_HEADERS}/KokkosCore_config.h defines REGEX "^#define KOKKOS_")
list(FILTER defines EXCLUDE REGEX "OPENMP|CONFIG_H|SHARED_LIBS")
foreach(switch ENABLE_SERIAL ENABLE_CUDA ENABLE_CUDA_LAMBDA ENABLE_CUDA_CONSTEXPR ARCH_HOPPER
               ARCH_HOPPER90)
  list(APPEND defines "#define KOKKOS_${switch}")
endforeach()
list(JOIN defines "\n" defines)
function(generate header content)
  file(CONFIGURE OUTPUT ${generated}/${header} CONTENT "#pragma once\n${content}\n")
endfunction()
generate(KokkosCore_config.h "${defines}")
generate(KokkosCore_Config_FwdBackend.hpp
  "#include <fwd/Kokkos_Fwd_SERIAL.hpp>\n#include <fwd/Kokkos_Fwd_CUDA.hpp>")
generate(KokkosCore_Config_DeclareBackend.hpp
  "#include <decl/Kokkos_Declare_SERIAL.hpp>\n#include <decl/Kokkos_Declare_CUDA.hpp>")
generate(KokkosCore_Config_SetupBackend.hpp "#include <setup/Kokkos_Setup_Cuda.hpp>")
generate(desul/atomics/Config.hpp "#define DESUL_ATOMICS_ENABLE_CUDA")

set(STREW_BACKEND cuda)
set(STREW_MAX_RANK 8)
set(STREW_ON_GPU true)
set(STREW_SPACE Kokkos::Cuda)
set(STREW_SPACE_DECLARATION "namespace Kokkos { class Cuda; }")
configure_file(${root}/include/strew/config.hpp.in ${generated}/strew/config.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS ${root}/ops/kernels/*.cpp)
foreach(name affinity memory runtime)
  list(APPEND sources ${root}/framework/core/${name}.cpp)
endforeach()
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d COMMENT "nvcc ${name}"
    COMMAND nvcc -x cu -std=c++20 -arch=sm_90 -O1 --fmad=false --extended-lambda
      --Werror all-warnings -I${generated} -I${root} -I${root}/include -isystem ${KOKKOS_HEADERS}
      -MD -MF ${name}.d -c ${source} -o ${name}.o)
  list(APPEND objects ${name}.o)
endforeach()
add_custom_target(kernels ALL DEPENDS ${objects})
