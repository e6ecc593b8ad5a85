include(kernels/Sources.cmake)
set(STREW_SORT ${STREW_SORT} PARENT_SCOPE)
add_library(strew_kernels STATIC ${STREW_KERNEL_SOURCES})
if(STREW_ROCPRIM_DIR)
  target_include_directories(strew_kernels SYSTEM PRIVATE ${STREW_ROCPRIM_DIR})
endif()
target_link_libraries(strew_kernels PUBLIC strew_core PRIVATE strew_source Kokkos::kokkos)
target_compile_options(strew_kernels PRIVATE ${STREW_KERNEL_FLAGS})
if(NOT STREW_ON_GPU)
  # Vectors only slow down the addresses of these loops.
  set_source_files_properties(kernels/move/cpu/packed_rows.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
  set_source_files_properties(kernels/elementwise/arithmetic.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
  # A CPU runs the team kernels only to check them.
  set(team_sources ${STREW_KERNEL_SOURCES})
  list(FILTER team_sources INCLUDE REGEX "/team/[a-z_]+\\.cpp$")
  set_source_files_properties(${team_sources} PROPERTIES COMPILE_OPTIONS ${STREW_LIGHT_OPTIMISATION})
endif()

add_library(strew_ops STATIC
  selection/call.cpp selection/fused_indices.cpp selection/grouping.cpp selection/index_resolver.cpp
  selection/opaque.cpp selection/scratch.cpp selection/selection.cpp
  selection/selection_advanced.cpp
  lowering/lower_gather.cpp lowering/lower_gradients.cpp lowering/lower_grouped.cpp
  lowering/lower_scatter.cpp lowering/lowering.cpp
  api/accumulator.cpp api/binning.cpp api/elementwise.cpp
  api/fused.cpp api/gathers.cpp api/gradients.cpp api/nonzero.cpp api/operators.cpp api/scatters.cpp
  api/selectors.cpp api/totals.cpp
  plan/fused_plans.cpp plan/index_plan.cpp plan/plan.cpp)
target_link_libraries(strew_ops PUBLIC strew_core PRIVATE strew_source strew_host_only strew_kernels)
target_compile_options(strew_ops PRIVATE -fopenmp-simd) # it includes headers of the kernels
strew_compile_in_batches(strew_ops)

if(STREW_MPI)
  add_library(strew_mpi_plans STATIC
    distributed/distributed_edges.cpp distributed/distributed_rows.cpp distributed/mpi_plans.cpp
    distributed/mpi_totals.cpp distributed/partial_sums.cpp distributed/partition.cpp
    distributed/row_exchange.cpp distributed/shared_ids.cpp)
  set_target_properties(strew_mpi_plans PROPERTIES EXPORT_NAME mpi)
  target_link_libraries(strew_mpi_plans PUBLIC strew strew_mpi PRIVATE strew_source)
  target_compile_options(strew_mpi_plans PRIVATE -fopenmp-simd)
  strew_compile_in_batches(strew_mpi_plans)
endif()
