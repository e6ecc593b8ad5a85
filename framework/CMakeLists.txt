# Kokkos is linked privately, so that only the files that need it go through a GPU compiler.
add_library(strew_runtime OBJECT core/device.cpp core/memory.cpp core/runtime.cpp system/affinity.cpp
  system/thread_count.cpp)
target_link_libraries(strew_runtime PRIVATE strew_source strew_headers Kokkos::kokkos)
target_compile_definitions(strew_runtime PRIVATE $<$<BOOL:${STREW_ON_GPU}>:STREW_GPU_FILE>)

add_library(strew_core STATIC
  core/arithmetic_mode.cpp core/element.cpp core/host_tensor.cpp core/instruction_sets.cpp
  core/layout.cpp core/processor.cpp core/tensor.cpp core/text.cpp core/window.cpp
  policy/chooser.cpp policy/cpu_heuristics.cpp policy/geometry.cpp policy/gpu_heuristics.cpp
  policy/scatter_chooser.cpp policy/sizing.cpp policy/tasks.cpp policy/tuning.cpp
  policy/tuning_file.cpp
  mpi/ranks.cpp mpi/transfer.cpp system/memory_limit.cpp $<TARGET_OBJECTS:strew_runtime>)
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
