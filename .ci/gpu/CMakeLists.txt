# Compiles the files that go through a GPU's compiler, against Kokkos' headers alone. Each leaves its
# device code beside it.
cmake_minimum_required(VERSION 3.21)
project(strew_gpu_check VERSION 0 LANGUAGES NONE)
set(root ${PROJECT_SOURCE_DIR}/../..)
set(generated ${PROJECT_BINARY_DIR}/include)

if(STREW_BACKEND STREQUAL cuda)
  set(space Cuda)
  set(switches ENABLE_CUDA_LAMBDA ENABLE_CUDA_CONSTEXPR ARCH_HOPPER ARCH_HOPPER90)
  # Whole objects, for nvcc's host pass has faults of its own. check_ptx.py assembles the PTX.
  set(compile nvcc -x cu -arch=compute_90 --fmad=false --extended-lambda --Werror all-warnings -c --keep)
  set(suffix o)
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
set(STREW_HOST_SPACE Kokkos::Serial)
set(STREW_SPACE_DECLARATION "namespace Kokkos { class ${space}; class Serial; }")

# compile_together(NAME cpu|gpu SOURCE...). Reading Kokkos' headers takes most of a file's time.
function(compile_together name build)
  set(STREW_SPACE Kokkos::${space})
  set(STREW_ON_GPU true)
  set(kind -DSTREW_GPU_FILE)
  if(build STREQUAL cpu)
    set(STREW_SPACE Kokkos::Serial)
    set(STREW_ON_GPU false)
    set(kind "")
  endif()
  configure_file(${root}/include/strew/config.hpp.in ${generated}/${build}/strew/config.hpp @ONLY)
  list(TRANSFORM ARGN REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" lines ${lines})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${lines}")
  add_custom_command(OUTPUT ${name}.${suffix} DEPENDS ${PROJECT_BINARY_DIR}/${name}.cpp DEPFILE ${name}.d COMMENT ${name}
    COMMAND ${compile} -std=c++20 -DSTREW_WITHOUT_MPI ${kind} -I${generated} -I${generated}/${build} -I${root} -I${root}/include
      -isystem ${KOKKOS_HEADERS} -MD -MF ${name}.d ${name}.cpp -o ${name}.${suffix})
  add_custom_target(compile_${name} ALL DEPENDS ${name}.${suffix})
endfunction()

set(CMAKE_SYSTEM_PREFIX_PATH /usr) # to find rocPRIM with no language enabled
include(${root}/ops/kernels/Sources.cmake)
set(runtime ops/core/device.cpp ops/core/memory.cpp ops/core/runtime.cpp
  ops/kernels/launch/host_dispatch.cpp)
set(others ${STREW_PORTABLE_SOURCES})
foreach(part gradients fold_teams reduce_atomic)
  set(sources ${others})
  list(FILTER sources INCLUDE REGEX "/ops/kernels/.*${part}")
  list(REMOVE_ITEM others ${sources})
  compile_together(kernels_${part} gpu ${sources})
endforeach()
compile_together(kernels_others gpu ${others} ${runtime})
compile_together(kernels_of_users gpu .ci/gpu/user_sums.cu)
compile_together(python gpu python/binding/contexts.cpp)
compile_together(embed gpu apps/embed/main.cpp)
compile_together(pic gpu apps/pic/main.cpp)
compile_together(md gpu apps/md/main.cpp)
if(WITH_TESTS)
  compile_together(tests gpu tests/kokkos/accumulator_test.cpp tests/kokkos/contexts_test.cpp
    tests/kokkos/lost_sums_test.cpp tests/kokkos/scatter_view_test.cpp tests/kokkos/view_test.cpp)
endif()
# A build for CPUs, on the same Kokkos.
compile_together(host cpu ${runtime} ops/kernels/launch/host_teams.cpp)
