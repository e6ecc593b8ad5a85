find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)

add_library(strew_batch STATIC
  arguments.cpp check.cpp deck.cpp deck_text.cpp dry_run.cpp evaluate.cpp expectations.cpp
  explanation.cpp journal.cpp junit.cpp operand_parser.cpp origin.cpp output_paths.cpp overrides.cpp
  progress.cpp report.cpp resumption.cpp run_files.cpp runner.cpp sequence.cpp shards.cpp share.cpp
  slice.cpp startup.cpp step_runner.cpp step_search.cpp stopping.cpp toml_reading.cpp tuner.cpp xml.cpp)
target_link_libraries(strew_batch PUBLIC strew_io PRIVATE strew_kernels strew_source strew_host_only
  tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json Threads::Threads)
