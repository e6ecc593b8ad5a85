# Compiles every file that holds a kernel for one GPU, against Kokkos' headers alone.
cmake_minimum_required(VERSION 3.21)
project(strew_gpu_check VERSION 0 LANGUAGES NONE)
set(root ${PROJECT_SOURCE_DIR}/../..)
set(generated ${PROJECT_BINARY_DIR}/include)

if(STREW_BACKEND STREQUAL cuda)
  set(space Cuda)
  set(switches ENABLE_CUDA_LAMBDA ENABLE_CUDA_CONSTEXPR ARCH_HOPPER ARCH_HOPPER90)
  set(compile nvcc -x cu -arch=sm_90 --fmad=false --extended-lambda --Werror all-warnings -ptx)
  set(suffix ptx)
else()
  set(space HIP)
  set(switches ARCH_AMD_GFX90A ARCH_AMD_GPU ARCH_VEGA90A ARCH_VEGA)
  set(compile hipcc -x hip --offload-arch=gfx90a --cuda-device-only -O3 -ffp-contract=off -S)
  set(suffix s)
endif()
string(TOUPPER ${space} device)

# Kokkos' five configuration headers, for that backend and Serial.
file(STRINGS ${KOKKOS_HEADERS}/KokkosCore_config.h defines REGEX "^#define KOKKOS_")
list(FILTER defines EXCLUDE REGEX "OPENMP|CONFIG_H|SHARED_LIBS|ENABLE_SERIAL$")
foreach(switch ENABLE_SERIAL ENABLE_${device} ${switches})
  list(APPEND defines "#define KOKKOS_${switch}")
endforeach()
list(JOIN defines "\n" defines)
function(generate header content)
  file(CONFIGURE OUTPUT ${generated}/${header} CONTENT "#pragma once\n${content}\n")
endfunction()
generate(KokkosCore_config.h "${defines}")
generate(KokkosCore_Config_FwdBackend.hpp
  "#include <fwd/Kokkos_Fwd_SERIAL.hpp>\n#include <fwd/Kokkos_Fwd_${device}.hpp>")
generate(KokkosCore_Config_DeclareBackend.hpp
  "#include <decl/Kokkos_Declare_SERIAL.hpp>\n#include <decl/Kokkos_Declare_${device}.hpp>")
generate(KokkosCore_Config_SetupBackend.hpp "#include <setup/Kokkos_Setup_${space}.hpp>")
generate(desul/atomics/Config.hpp "#define DESUL_ATOMICS_ENABLE_${device}")

set(STREW_MAX_RANK 8)
set(STREW_ON_GPU true)
set(STREW_SPACE Kokkos::${space})
set(STREW_SPACE_DECLARATION "namespace Kokkos { class ${space}; }")
configure_file(${root}/include/strew/config.hpp.in ${generated}/strew/config.hpp @ONLY)

set(CMAKE_SYSTEM_PREFIX_PATH /usr) # to find rocPRIM with no language enabled
include(${root}/ops/kernels/Sources.cmake)
set(sources ${STREW_KERNEL_SOURCES} ${PROJECT_SOURCE_DIR}/user_sums.cu)
foreach(name device runtime)
  list(APPEND sources ${root}/framework/core/${name}.cpp)
endforeach()
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name}.${suffix} DEPENDS ${source} DEPFILE ${name}.d COMMENT ${name}
    COMMAND ${compile} -std=c++20 -I${generated} -I${root} -I${root}/include -isystem ${KOKKOS_HEADERS}
      -MD -MF ${name}.d ${source} -o ${name}.${suffix})
  list(APPEND outputs ${name}.${suffix})
endforeach()
add_custom_target(kernels ALL DEPENDS ${outputs})
