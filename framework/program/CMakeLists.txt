find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(pugixml 1.11 REQUIRED)
find_package(Threads REQUIRED)

# It runs in every build, since a commit need not change any file that the build knows.
set(commit_source ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(strew_commit BYPRODUCTS ${commit_source} COMMENT "Noting strew's commit" VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
    -P ${PROJECT_SOURCE_DIR}/cmake/WriteCommit.cmake)
set_source_files_properties(${commit_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(strew_program STATIC ${commit_source}
  report/junit.cpp report/origin.cpp report/progress.cpp report/report.cpp report/xml.cpp
  settings/flags.cpp settings/toml_parsing.cpp settings/toml_reading.cpp
  process/startup.cpp process/stopping.cpp process/world.cpp
  output/application_files.cpp output/diff.cpp output/golden.cpp output/journal_file.cpp
  output/output_paths.cpp output/replacing.cpp)
# Libraries of headers alone are of no concern to an installed strew.
target_link_libraries(strew_program
  PUBLIC strew_io strew_system tomlplusplus::tomlplusplus pugixml::pugixml
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:CLI11::CLI11>
  PRIVATE strew_source strew_host_only Threads::Threads)
target_compile_options(strew_program PRIVATE ${STREW_LIGHT_OPTIMISATION})
add_dependencies(strew_program strew_commit)
strew_compile_in_batches(strew_program)
