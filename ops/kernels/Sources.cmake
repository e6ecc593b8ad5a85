# Sets STREW_KERNEL_SOURCES for STREW_BACKEND. The slowest to compile come first.

set(for_cpus reduce_direct reduce_weighted fold_wide fold_narrow fold_strided move_rows reduce_groups move_short
  reduce_streamed reduce_binned reduce_chunked bins list_bound group group_sorted host_teams resolve_tasks)
set(for_all fold_teams fold_teams_weighted list_chains list_shares list_summaries reduce_atomic
  move_teams compact regroup group_teams map resolve run_map sample words)

set(sort sort_portable)
if(STREW_BACKEND STREQUAL cuda)
  set(sort sort_vendor) # CUB comes with CUDA
elseif(STREW_BACKEND STREQUAL hip)
  find_path(STREW_ROCPRIM_DIR rocprim/rocprim.hpp HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
    DOC "The folder that holds rocprim/rocprim.hpp")
  if(STREW_ROCPRIM_DIR)
    set(sort sort_vendor)
  else()
    message(WARNING "strew found no rocPRIM, so scatters will use a much slower sort. Set STREW_ROCPRIM_DIR.")
  endif()
endif()

set(STREW_KERNEL_SOURCES ${for_all} ${sort})
if(NOT STREW_ON_GPU)
  list(PREPEND STREW_KERNEL_SOURCES ${for_cpus})
endif()
list(TRANSFORM STREW_KERNEL_SOURCES REPLACE "(.+)" "${CMAKE_CURRENT_LIST_DIR}/\\1.cpp")
