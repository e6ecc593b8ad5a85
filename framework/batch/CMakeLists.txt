find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_library(strew_batch STATIC
  deck.cpp evaluate.cpp explanation.cpp operand_parser.cpp output_paths.cpp report.cpp runner.cpp slice.cpp
  step_runner.cpp step_search.cpp toml_reading.cpp tuner.cpp)
target_link_libraries(strew_batch PUBLIC strew_io
  PRIVATE strew_kernels strew_source strew_host_only tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
