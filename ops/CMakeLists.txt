# Kokkos is linked privately, so that only the files that need it go through a GPU compiler.
add_library(strew_runtime OBJECT core/device.cpp core/memory.cpp core/runtime.cpp)
target_link_libraries(strew_runtime PRIVATE strew_source strew_headers Kokkos::kokkos)
target_compile_definitions(strew_runtime PRIVATE $<$<BOOL:${STREW_ON_GPU}>:STREW_GPU_FILE>)

add_library(strew_core STATIC
  core/arithmetic_mode.cpp core/element.cpp core/host_tensor.cpp core/instruction_sets.cpp
  core/layout.cpp core/processor.cpp core/tensor.cpp core/text.cpp core/window.cpp
  policy/chooser.cpp policy/geometry.cpp policy/scatter_chooser.cpp policy/tasks.cpp policy/tuning.cpp
  policy/tuning_file.cpp policy/strategies/atomic.cpp policy/strategies/binned.cpp policy/strategies/by_rows.cpp
  policy/strategies/chunked.cpp policy/strategies/direct.cpp policy/strategies/streamed.cpp
  mpi/ranks.cpp mpi/transfer.cpp $<TARGET_OBJECTS:strew_runtime>)
target_link_libraries(strew_core PUBLIC strew_headers PRIVATE strew_source strew_host_only
  INTERFACE $<LINK_ONLY:Kokkos::kokkos>)
set_source_files_properties(core/instruction_sets.cpp PROPERTIES
  COMPILE_OPTIONS "${STREW_VECTOR_FLAGS}" SKIP_UNITY_BUILD_INCLUSION ON)
strew_compile_in_batches(strew_runtime strew_core)

if(STREW_MPI)
  add_library(strew_mpi STATIC mpi/mpi_ranks.cpp)
  target_link_libraries(strew_mpi PUBLIC strew_core MPI::MPI_CXX PRIVATE strew_source strew_host_only)
  target_compile_definitions(strew_mpi INTERFACE $<BUILD_INTERFACE:STREW_MPI>)
endif()

include(kernels/Sources.cmake)
set(STREW_SORT ${STREW_SORT} PARENT_SCOPE)

# Its headers alone, so an installed strew does not need it.
find_path(STREW_HIGHWAY_DIR hwy/highway.h DOC "The folder that holds hwy/highway.h")
if(NOT STREW_HIGHWAY_DIR)
  message(FATAL_ERROR "strew needs the headers of Highway 1.0.3 or later: libhwy-dev on Debian and Ubuntu, "
    "highway in Spack, libhwy in conda-forge. Install them, or set STREW_HIGHWAY_DIR.")
endif()

# The files that call Kokkos, and so go through a GPU's compiler if Kokkos was built with one.
set(for_kokkos kernels/launch/host_dispatch.cpp)
set(for_host ${STREW_CPU_SOURCES})
if(STREW_ON_GPU)
  list(PREPEND for_kokkos ${STREW_PORTABLE_SOURCES})
else()
  list(APPEND for_kokkos kernels/launch/host_teams.cpp)
  list(APPEND for_host ${STREW_PORTABLE_SOURCES})
  # A CPU runs the team kernels only to check them.
  set(team_sources ${STREW_PORTABLE_SOURCES})
  list(FILTER team_sources INCLUDE REGEX "/team/[a-z_]+\\.cpp$")
  set_source_files_properties(${team_sources} PROPERTIES COMPILE_OPTIONS ${STREW_LIGHT_OPTIMISATION})
  set_source_files_properties(kernels/elementwise/arithmetic.cpp PROPERTIES COMPILE_OPTIONS "${STREW_NO_ERRNO}")
endif()
# Vectors only slow down the addresses of these loops.
set_source_files_properties(kernels/move/cpu/packed_rows.cpp kernels/exact/cpu/short_groups.cpp
  PROPERTIES COMPILE_OPTIONS "${STREW_NO_VECTORS}")

set_source_files_properties(kernels/common/simd_filter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # see highway.hpp

add_library(strew_launches OBJECT ${for_kokkos})
target_link_libraries(strew_launches PRIVATE strew_headers strew_source Kokkos::kokkos)
target_compile_options(strew_launches PRIVATE ${STREW_KERNEL_FLAGS} ${STREW_PROCESSOR_FLAGS})
target_compile_definitions(strew_launches PRIVATE $<$<BOOL:${STREW_ON_GPU}>:STREW_GPU_FILE>)
if(STREW_ROCPRIM_DIR)
  target_include_directories(strew_launches SYSTEM PRIVATE ${STREW_ROCPRIM_DIR})
endif()

add_library(strew_kernels STATIC ${for_host} $<TARGET_OBJECTS:strew_launches>)
target_link_libraries(strew_kernels PUBLIC strew_core PRIVATE strew_source strew_host_only)
# Without this, g++ copies Highway's tables of shuffles to the stack at each use. Its AddressSanitizer
# would then take a shared table for a local one that has gone out of scope.
strew_accepted_flags(shared_tables -fmerge-all-constants)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND shared_tables -fno-sanitize-address-use-after-scope)
endif()
target_compile_options(strew_kernels PRIVATE ${STREW_SIMD_FLAGS} ${STREW_VECTOR_FLAGS} ${shared_tables})
target_include_directories(strew_kernels SYSTEM PRIVATE ${STREW_HIGHWAY_DIR})

add_library(strew_ops STATIC
  selection/call.cpp selection/fused_indices.cpp selection/grouping.cpp selection/index_resolver.cpp
  selection/opaque.cpp selection/scratch.cpp selection/selection.cpp
  selection/selection_advanced.cpp
  lowering/lower_atomic.cpp lowering/lower_gather.cpp lowering/lower_gradients.cpp
  lowering/lower_grouped.cpp lowering/lower_scatter.cpp lowering/lowering.cpp
  accumulator/accumulator_handle.cpp accumulator/accumulator_state.cpp
  accumulator/thread_sums.cpp accumulator/thread_table.cpp
  api/binning.cpp api/elementwise.cpp
  api/fused.cpp api/gathers.cpp api/gradients.cpp api/nonzero.cpp api/operators.cpp api/piecewise.cpp
  api/scatters.cpp api/selector.cpp api/selector_plan.cpp api/totals.cpp
  plan/fused_plans.cpp plan/plan.cpp)
target_link_libraries(strew_ops PUBLIC strew_core PRIVATE strew_source strew_host_only strew_kernels)
# It includes headers of the kernels.
target_compile_options(strew_ops PRIVATE ${STREW_SIMD_FLAGS})
strew_compile_in_batches(strew_ops)

# Without MPI, these serve one process.
add_library(strew_distributed STATIC
  distributed/distributed_call.cpp distributed/distributed_edges.cpp distributed/distributed_rows.cpp
  distributed/interface.cpp distributed/partial_sums.cpp distributed/partition.cpp
  distributed/row_exchange.cpp distributed/shared_ids.cpp distributed/sum_transfer.cpp
  distributed/totals.cpp)
set_target_properties(strew_distributed PROPERTIES EXPORT_NAME distributed
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${STREW_INSTALL}>>)
target_link_libraries(strew_distributed PRIVATE strew_source strew_host_only strew_ops INTERFACE strew)
if(STREW_MPI)
  target_link_libraries(strew_distributed PUBLIC strew_mpi)
else()
  target_compile_definitions(strew_distributed PUBLIC STREW_WITHOUT_MPI)
endif()
target_compile_options(strew_distributed PRIVATE ${STREW_SIMD_FLAGS})
strew_compile_in_batches(strew_distributed)
set_property(TARGET strew_distributed PROPERTY UNITY_BUILD_BATCH_SIZE 16)
