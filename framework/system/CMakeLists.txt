add_library(strew_system STATIC affinity.cpp memory_limit.cpp thread_count.cpp)
target_link_libraries(strew_system PUBLIC strew_core PRIVATE strew_source Kokkos::kokkos)
target_compile_definitions(strew_system PRIVATE $<$<BOOL:${STREW_ON_GPU}>:STREW_GPU_FILE>)
strew_compile_in_batches(strew_system)
