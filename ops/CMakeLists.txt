include(kernels/Sources.cmake)
add_library(strew_kernels STATIC ${STREW_KERNEL_SOURCES})
if(STREW_ROCPRIM_DIR)
  target_include_directories(strew_kernels SYSTEM PRIVATE ${STREW_ROCPRIM_DIR})
endif()
target_link_libraries(strew_kernels PUBLIC strew_core PRIVATE strew_source Kokkos::kokkos)
target_compile_options(strew_kernels PRIVATE ${STREW_KERNEL_FLAGS})

add_library(strew_ops STATIC
  call.cpp fused.cpp gathers.cpp gradients.cpp grouping.cpp keying.cpp links.cpp lower_gather.cpp
  lower_grouped.cpp lower_lists.cpp lower_scatter.cpp lowering.cpp nonzero.cpp operators.cpp plan.cpp
  scatters.cpp scratch.cpp selection.cpp selection_advanced.cpp selectors.cpp totals.cpp
  distributed/delivery.cpp distributed/spread_edges.cpp distributed/spread_rows.cpp
  distributed/spreading.cpp)
target_link_libraries(strew_ops PUBLIC strew_core PRIVATE strew_source strew_host_only strew_kernels)
target_compile_options(strew_ops PRIVATE -fopenmp-simd) # it includes headers of the kernels

if(STREW_MPI)
  add_library(strew_mpi_plans STATIC distributed/mpi_plans.cpp)
  set_target_properties(strew_mpi_plans PROPERTIES EXPORT_NAME mpi)
  target_link_libraries(strew_mpi_plans PUBLIC strew strew_mpi PRIVATE strew_source)
endif()
