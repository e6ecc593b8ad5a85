add_library(strew_app STATIC checkpoint_index.cpp checkpoint_record.cpp checkpoints.cpp earlier_run.cpp
  field_file.cpp history.cpp input.cpp parameters.cpp program.cpp results.cpp run.cpp
  run_state.cpp settings.cpp state_visitor.cpp time_loop.cpp xdmf.cpp)
target_link_libraries(strew_app PRIVATE strew_program strew_distributed strew_source strew_host_only)
target_compile_options(strew_app PRIVATE ${STREW_LIGHT_OPTIMISATION})
strew_compile_in_batches(strew_app)
set_property(TARGET strew_app PROPERTY UNITY_BUILD_BATCH_SIZE 16)
