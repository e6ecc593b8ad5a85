# A project of its own, because it needs Clang and no kernel. STREW_BUILD is a configured build of
# strew, which has the generated headers.
cmake_minimum_required(VERSION 3.21)
project(strew_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(tomlplusplus 3 REQUIRED)
set(root ${PROJECT_SOURCE_DIR}/../..)

set(sources framework/batch/spatter/pattern.cpp framework/batch/spatter/trace.cpp
  framework/batch/deck/file_pattern.cpp
  framework/batch/deck/operand.cpp framework/batch/deck/operand_parser.cpp
  framework/batch/deck/overrides.cpp framework/batch/deck/slice.cpp
  framework/batch/deck/step_options.cpp
  framework/program/settings/toml_parsing.cpp framework/program/settings/toml_reading.cpp
  framework/batch/resume/journal.cpp
  ops/core/element.cpp ops/core/layout.cpp ops/core/tensor.cpp
  ops/core/text.cpp ops/core/window.cpp
  framework/io/files/utf8.cpp
  ops/policy/tuning.cpp ops/policy/tuning_file.cpp)
list(TRANSFORM sources PREPEND ${root}/)
add_executable(strew_fuzz parsers.cpp ${sources})
set_target_properties(strew_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(strew_fuzz PRIVATE ${root} ${root}/include ${STREW_BUILD}/include)
target_link_libraries(strew_fuzz PRIVATE tomlplusplus::tomlplusplus)
# The linker drops the functions that no parser calls, so what those need can be left out.
set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -ffunction-sections -fdata-sections)
target_compile_options(strew_fuzz PRIVATE ${flags} -gline-tables-only)
target_link_options(strew_fuzz PRIVATE ${flags} LINKER:--gc-sections)
