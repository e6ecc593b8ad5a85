find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_library(strew_registry STATIC
  strew/operators.cpp strew/split_steps.cpp strew/step_parts.cpp strew/steps.cpp)
target_link_libraries(strew_registry PUBLIC strew_batch strew_ops PRIVATE strew_source strew_host_only)

add_library(strew_spatter STATIC strew/spatter/command.cpp strew/spatter/pattern.cpp
  strew/spatter/plain_loop.cpp strew/spatter/replay.cpp strew/spatter/trace.cpp)
target_link_libraries(strew_spatter PUBLIC strew_batch strew_ops
  PRIVATE strew_source strew_host_only nlohmann_json::nlohmann_json)
target_compile_options(strew_spatter PRIVATE -fopenmp-simd)
if(STREW_BACKEND STREQUAL openmp)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(strew_spatter PRIVATE OpenMP::OpenMP_CXX)
  # The loop that strew is compared with gets the same instructions.
  set_source_files_properties(strew/spatter/plain_loop.cpp PROPERTIES COMPILE_OPTIONS "${STREW_KERNEL_FLAGS}")
endif()

add_executable(strew_command
  strew/command_line.cpp strew/diff.cpp strew/index_census.cpp strew/info.cpp strew/inspect.cpp
  strew/main.cpp strew/world.cpp)
set_target_properties(strew_command PROPERTIES OUTPUT_NAME strew)
target_link_libraries(strew_command PRIVATE
  strew_registry strew_spatter strew_source strew_host_only CLI11::CLI11)
list(JOIN STREW_THRESHOLDS " " thresholds)
set(STREW_BUILD_FACTS "STREW_KOKKOS=\"${Kokkos_VERSION}\"" "STREW_SET_THRESHOLDS=\"${thresholds}\""
  "STREW_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<CONFIG>\"")
set_source_files_properties(strew/info.cpp PROPERTIES COMPILE_DEFINITIONS "${STREW_BUILD_FACTS}")
target_compile_options(strew_command PRIVATE -fopenmp-simd) # it includes a header of the kernels
