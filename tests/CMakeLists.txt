find_package(GTest REQUIRED)

add_library(strew_test_support STATIC support/arrays.cpp support/main.cpp support/reference.cpp)
target_include_directories(strew_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(strew_test_support PUBLIC strew_ops GTest::gtest PRIVATE strew_host_only)
# The tests' own speed is of no interest, and they compile twice as fast this way.
target_compile_options(strew_test_support PUBLIC -O1 -fno-fast-math -ffp-contract=off)

add_library(strew_view_tests OBJECT view_test.cpp)
target_link_libraries(strew_view_tests PRIVATE strew_test_support strew::strew)

add_executable(strew_operator_tests $<TARGET_OBJECTS:strew_view_tests>
  chooser_test.cpp element_test.cpp errors_test.cpp large_test.cpp layout_test.cpp
  property_test.cpp semantics_test.cpp)
target_link_libraries(strew_operator_tests PRIVATE strew_test_support strew_host_only)

set(thread_counts 1)
if(STREW_BACKEND STREQUAL openmp)
  set(thread_counts 1 2 5)
endif()
foreach(threads ${thread_counts})
  add_test(NAME operators.threads${threads} COMMAND strew_operator_tests --gtest_brief=1)
  set_tests_properties(operators.threads${threads} PROPERTIES
    ENVIRONMENT "OMP_NUM_THREADS=${threads};OMP_WAIT_POLICY=passive")
endforeach()

if(STREW_BUILD_COMMAND)
  find_package(nlohmann_json 3 REQUIRED)
  add_executable(strew_command_tests
    support/sandbox.cpp command_test.cpp compare_test.cpp deck_errors_test.cpp hdf5_test.cpp
    operands_test.cpp)
  target_link_libraries(strew_command_tests PRIVATE
    strew_test_support strew_host_only strew_batch nlohmann_json::nlohmann_json)
  target_compile_definitions(strew_command_tests PRIVATE
    STREW_COMMAND="$<TARGET_FILE:strew_command>" STREW_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  add_dependencies(strew_command_tests strew_command)
  add_test(NAME command COMMAND strew_command_tests --gtest_brief=1)
  add_test(NAME quickstart COMMAND strew_command run ${PROJECT_SOURCE_DIR}/inputs/quickstart.toml)
endif()

foreach(backend cuda hip)
  string(TOUPPER ${backend} device)
  if(NOT device IN_LIST Kokkos_DEVICES)
    add_test(NAME configure.refuses_${backend}
      COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B refused_${backend} -G ${CMAKE_GENERATOR}
        -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DKokkos_DIR=${Kokkos_DIR} -DSTREW_BACKEND=${backend})
    set_tests_properties(configure.refuses_${backend} PROPERTIES
      PASS_REGULAR_EXPRESSION "CMake Error.*Kokkos_ENABLE_${device}=ON")
  endif()
endforeach()
