add_library(strew_batch STATIC
  deck/deck.cpp deck/deck_text.cpp deck/file_pattern.cpp deck/job_array.cpp deck/operand.cpp
  deck/operand_parser.cpp deck/overrides.cpp deck/slice.cpp deck/step_options.cpp
  operators/analysis_steps.cpp operators/indexing_steps.cpp
  operators/operator_table.cpp operators/registered.cpp operators/step_helpers.cpp
  resume/journal.cpp resume/journal_upgrade.cpp resume/resumption.cpp resume/run_files.cpp
  resume/step_archive.cpp run/check.cpp run/explanation.cpp run/runner.cpp
  step/arguments.cpp step/dry_run.cpp step/evaluate.cpp step/expectations.cpp step/loop.cpp
  step/memory_guard.cpp step/operand_reader.cpp step/out_of_core.cpp step/picked_rows.cpp
  step/sequence.cpp step/sharded_tensor.cpp step/step_runner.cpp step/streamed_reduction.cpp
  tune/step_search.cpp tune/tuner.cpp
  command/command.cpp command/command_line.cpp command/info.cpp command/inspect.cpp)
target_link_libraries(strew_batch PUBLIC strew_program PRIVATE strew_source strew_host_only)
target_compile_options(strew_batch PRIVATE ${STREW_LIGHT_OPTIMISATION}
  ${STREW_SIMD_FLAGS}) # it includes headers of the kernels
if(STREW_MPI)
  target_sources(strew_batch PRIVATE operators/split_steps.cpp)
  target_link_libraries(strew_batch PRIVATE $<LINK_ONLY:strew::distributed>)
endif()

list(JOIN STREW_THRESHOLDS " " thresholds)
strew_text_macros(command/info.cpp "STREW_KOKKOS=${Kokkos_VERSION}" "STREW_SORT=${STREW_SORT}"
  "STREW_SET_THRESHOLDS=${thresholds}"
  "STREW_COMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<CONFIG>")

# The parts whose speed shows, and which are therefore fully optimised.
add_library(strew_batch_loops OBJECT command/index_census.cpp spatter/command.cpp spatter/pattern.cpp
  spatter/plain_loop.cpp spatter/replay.cpp spatter/trace.cpp)
target_link_libraries(strew_batch_loops PRIVATE strew_program strew_source strew_host_only)
target_sources(strew_batch PRIVATE $<TARGET_OBJECTS:strew_batch_loops>)
if(STREW_BACKEND STREQUAL openmp)
  find_package(OpenMP REQUIRED COMPONENTS CXX) # Kokkos brings it to the linker
  target_link_libraries(strew_batch_loops PRIVATE OpenMP::OpenMP_CXX)
  # The baseline loop is compiled with the same flags as strew's kernels.
  set_source_files_properties(spatter/plain_loop.cpp PROPERTIES COMPILE_OPTIONS "${STREW_SIMD_FLAGS};${STREW_VECTOR_FLAGS}")
endif()
strew_compile_in_batches(strew_batch strew_batch_loops)
