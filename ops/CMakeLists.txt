# The slowest to compile come first.
add_library(strew_kernels STATIC
  kernels/fold_wide.cpp kernels/reduce_weighted.cpp kernels/fold_narrow.cpp kernels/fold_strided.cpp kernels/fold_teams.cpp
  kernels/reduce_direct.cpp kernels/reduce_binned.cpp kernels/reduce_streamed.cpp kernels/reduce_groups.cpp
  kernels/list_chains.cpp kernels/list_shares.cpp kernels/list_summaries.cpp
  kernels/move_rows.cpp kernels/move_short.cpp kernels/move_teams.cpp
  kernels/list_bound.cpp kernels/bins.cpp kernels/compact.cpp kernels/regroup.cpp
  kernels/group.cpp kernels/group_sorted.cpp kernels/map.cpp kernels/resolve.cpp kernels/sample.cpp)
target_link_libraries(strew_kernels PUBLIC strew_core PRIVATE strew_source Kokkos::kokkos)
target_compile_options(strew_kernels PRIVATE ${STREW_KERNEL_FLAGS})

add_library(strew_ops STATIC
  call.cpp fused.cpp gathers.cpp gradients.cpp grouping.cpp keying.cpp links.cpp lower_gather.cpp
  lower_grouped.cpp lower_lists.cpp lower_scatter.cpp lowering.cpp nonzero.cpp operators.cpp plan.cpp
  scatters.cpp scratch.cpp selection.cpp selection_advanced.cpp selectors.cpp)
target_link_libraries(strew_ops PUBLIC strew_core PRIVATE strew_source strew_host_only strew_kernels)
target_compile_options(strew_ops PRIVATE -fopenmp-simd) # it includes headers of the kernels
