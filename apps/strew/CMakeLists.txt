add_executable(strew_command main.cpp)
set_target_properties(strew_command PROPERTIES OUTPUT_NAME strew)
target_link_libraries(strew_command PRIVATE strew_batch strew_source strew_host_only)
add_dependencies(strew_command strew_app) # so that building the command gives all that is installed
