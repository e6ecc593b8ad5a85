find_package(CLI11 2 REQUIRED)

add_library(strew_registry STATIC strew/operators.cpp strew/steps.cpp)
target_link_libraries(strew_registry PUBLIC strew_batch strew_ops PRIVATE strew_source strew_host_only)

add_executable(strew_command strew/main.cpp)
set_target_properties(strew_command PROPERTIES OUTPUT_NAME strew)
target_link_libraries(strew_command PRIVATE strew_registry strew_source strew_host_only CLI11::CLI11)
