find_package(nlohmann_json 3 REQUIRED)

add_library(strew_spatter STATIC spatter/command.cpp spatter/pattern.cpp
  spatter/plain_loop.cpp spatter/replay.cpp spatter/trace.cpp)
target_link_libraries(strew_spatter PUBLIC strew_batch
  PRIVATE strew_source strew_host_only nlohmann_json::nlohmann_json)
strew_compile_in_batches(strew_spatter)
if(STREW_BACKEND STREQUAL openmp)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(strew_spatter PRIVATE OpenMP::OpenMP_CXX)
  # The baseline loop is compiled with the same flags as strew's kernels.
  set_source_files_properties(spatter/plain_loop.cpp PROPERTIES COMPILE_OPTIONS "${STREW_KERNEL_FLAGS}")
endif()

add_executable(strew_command
  command_line.cpp diff.cpp index_census.cpp info.cpp inspect.cpp
  main.cpp world.cpp)
set_target_properties(strew_command PROPERTIES OUTPUT_NAME strew)
target_link_libraries(strew_command PRIVATE
  strew_batch strew_spatter strew_source strew_host_only CLI11::CLI11)
list(JOIN STREW_THRESHOLDS " " thresholds)
set(STREW_BUILD_FACTS "STREW_KOKKOS=\"${Kokkos_VERSION}\"" "STREW_SET_THRESHOLDS=\"${thresholds}\""
  "STREW_SORT=\"${STREW_SORT}\""
  "STREW_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<CONFIG>\"")
set_source_files_properties(info.cpp PROPERTIES COMPILE_DEFINITIONS "${STREW_BUILD_FACTS}")
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS ${STREW_LIGHT_OPTIMISATION})
strew_compile_in_batches(strew_command)
