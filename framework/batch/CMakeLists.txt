find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)

add_library(strew_batch STATIC
  deck/deck.cpp deck/deck_text.cpp deck/job_array.cpp deck/operand_parser.cpp deck/overrides.cpp
  deck/slice.cpp deck/toml_parsing.cpp deck/toml_reading.cpp
  operators/data_dependent_steps.cpp operators/fused_steps.cpp operators/operator_table.cpp
  operators/step_helpers.cpp
  report/junit.cpp report/origin.cpp report/progress.cpp report/report.cpp report/xml.cpp
  resume/journal.cpp resume/output_paths.cpp resume/resumption.cpp resume/run_files.cpp
  resume/stopping.cpp
  run/check.cpp run/explanation.cpp run/runner.cpp run/startup.cpp
  step/arguments.cpp step/dry_run.cpp step/evaluate.cpp step/expectations.cpp
  step/memory_guard.cpp step/sequence.cpp step/sharded_tensor.cpp step/step_runner.cpp
  tune/step_search.cpp tune/tuner.cpp)
target_link_libraries(strew_batch PUBLIC strew_io strew_ops PRIVATE strew_source strew_host_only
  tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(strew_batch PRIVATE ${STREW_LIGHT_OPTIMISATION})
strew_compile_in_batches(strew_batch)
if(STREW_MPI)
  target_sources(strew_batch PRIVATE operators/split_steps.cpp)
  target_link_libraries(strew_batch PRIVATE $<LINK_ONLY:strew_mpi_plans>)
endif()
