# Sets STREW_CPU_SOURCES, STREW_PORTABLE_SOURCES, which a GPU's compiler builds if there is one, and
# STREW_SORT to the name of the sort for teams on STREW_BACKEND.
# The slowest to compile come first.

set(STREW_CPU_SOURCES
  reduce/cpu/sink/row_update reduce/cpu/grouped/reduce_weighted reduce/cpu/grouped/fold_wide
  reduce/cpu/grouped/fold_narrow reduce/cpu/grouped/fold_strided reduce/cpu/sink/cells
  reduce/cpu/sink/row_sink reduce/cpu/reduce_bands reduce/cpu/reduce_chunked reduce/cpu/run_sums
  reduce/cpu/binned/reduce_binned reduce/cpu/binned/bins
  reduce/cpu/direct/duplicate_bound reduce/cpu/direct/owners reduce/cpu/direct/planned_runs
  reduce/cpu/direct/planned_segments reduce/cpu/direct/reduce_direct move/cpu/move_rows move/cpu/move_short
  move/cpu/packed_rows problem/short_lists exact/cpu/tiled_sums exact/cpu/add_to_tiles exact/cpu/write_tiles
  exact/cpu/tile_sum exact/cpu/counted_sums exact/cpu/long_tiles exact/cpu/term_log
  exact/cpu/read_tiles exact/cpu/short_groups exact/cpu/sum_by_vectors exact/cpu/arena exact/cpu/block_total reduce/piecewise reduce/piecewise_exact
  exact/cell_store fold/by_tasks map/transpose
  common/simd_filter gradients/cpu/ties group/cpu/group_tasks group/cpu/group_sorted resolve/cpu/resolve_tasks)
set(STREW_PORTABLE_SOURCES
  gradients/fused_gradients gradients/weight_gradients
  exact/list_sums gradients/list_summaries gradients/source_gradients
  reduce/team/fold_teams reduce/team/fold_teams_weighted reduce/team/reduce_atomic
  move/team/move_teams compact/compact compact/team/compact_teams
  group/regroup group/team/group_teams group/team/run_map
  exact/exact_total exact/write_cells exact/unrounded_cells
  elementwise/arithmetic elementwise/binning
  map/map resolve/resolve resolve/sample problem/word_loop)

set(STREW_SORT portable)
if(STREW_BACKEND STREQUAL cuda)
  set(STREW_SORT CUB) # it comes with CUDA
elseif(STREW_BACKEND STREQUAL hip)
  find_path(STREW_ROCPRIM_DIR rocprim/rocprim.hpp HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
    DOC "The folder that holds rocprim/rocprim.hpp")
  if(STREW_ROCPRIM_DIR)
    set(STREW_SORT rocPRIM)
  else()
    message(WARNING "strew found no rocPRIM, so scatters will use a much slower sort. Set STREW_ROCPRIM_DIR.")
  endif()
endif()

if(STREW_SORT STREQUAL portable)
  list(APPEND STREW_PORTABLE_SOURCES group/team/sort_portable)
else()
  list(APPEND STREW_PORTABLE_SOURCES group/team/sort_vendor)
endif()
foreach(sources STREW_CPU_SOURCES STREW_PORTABLE_SOURCES)
  list(TRANSFORM ${sources} REPLACE "(.+)" "${CMAKE_CURRENT_LIST_DIR}/\\1.cpp")
endforeach()
