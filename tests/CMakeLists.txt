include(Suites.cmake)
find_package(GTest REQUIRED)
find_package(Threads REQUIRED)
find_package(KokkosKernels QUIET HINTS ${Kokkos_DIR}/../KokkosKernels)
set(STREW_TEST_OPTIONS "" CACHE STRING "Further compiler options, for the tests alone")

# Reading the headers is most of the time that a test takes to compile.
if(NOT CMAKE_UNITY_BUILD AND NOT STREW_ON_GPU)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 6)
endif()

add_library(strew_test_contexts OBJECT support/host_context.cpp)
target_link_libraries(strew_test_contexts PRIVATE strew_headers Kokkos::kokkos)
add_library(strew_test_support STATIC $<TARGET_OBJECTS:strew_test_contexts>
  support/arrays.cpp support/families.cpp support/main.cpp support/reference.cpp)
# The MPI tests have a main of their own, and must be able to link the rest without this one.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(strew_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(strew_test_support PUBLIC strew_ops GTest::gtest PRIVATE strew_host_only)
# The tests' own speed is of no interest, and they compile twice as fast this way.
target_compile_options(strew_test_support PUBLIC -O1 ${STREW_IEEE_FLAGS} ${STREW_TEST_OPTIONS})

add_executable(strew_operator_tests
  core/element_test.cpp core/layout_test.cpp
  ops/binning_test.cpp ops/errors_test.cpp ops/exact_test.cpp
  ops/finite_difference_test.cpp ops/fixed_order_test.cpp ops/fused_test.cpp
  ops/host_settings_test.cpp ops/large_test.cpp ops/upstream_bugs_test.cpp ops/opaque_test.cpp ops/owners_test.cpp
  ops/layouts_test.cpp ops/piecewise_test.cpp ops/pitfalls_test.cpp ops/plan_test.cpp
  ops/property_test.cpp ops/scale_test.cpp ops/semantics_test.cpp ops/teams_test.cpp
  ops/threads_test.cpp ops/warp_test.cpp ops/selector_test.cpp ops/elementwise_test.cpp
  policy/chooser_test.cpp policy/geometry_test.cpp policy/scatter_chooser_test.cpp
  policy/tuning_test.cpp)
target_link_libraries(strew_operator_tests PRIVATE strew_test_support strew_host_only Threads::Threads)

if(STREW_BACKEND STREQUAL openmp)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(strew_operator_tests PRIVATE OpenMP::OpenMP_CXX)
endif()

# That test alone, for a build with ThreadSanitizer.
add_executable(strew_thread_tests EXCLUDE_FROM_ALL ops/threads_test.cpp)
set_target_properties(strew_thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(strew_thread_tests PRIVATE strew_test_support strew_host_only Threads::Threads)

if(STREW_BACKEND STREQUAL hip AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(STATUS "strew: this hipcc crashes on GoogleTest, so the tests on Views are left out")
else()
  # Those that include Kokkos' headers.
  add_library(strew_view_tests OBJECT
    kokkos/accumulator_test.cpp kokkos/accumulator_memory_test.cpp kokkos/lost_sums_test.cpp
    kokkos/scatter_view_test.cpp kokkos/tools_test.cpp kokkos/view_test.cpp kokkos/misuse.cpp)
  if(STREW_ON_GPU)
    target_sources(strew_view_tests PRIVATE kokkos/contexts_test.cpp)
  else()
    # As a user might compile it; g++ fuses multiply-adds only with that optimisation.
    set_source_files_properties(kokkos/accumulator_test.cpp PROPERTIES COMPILE_OPTIONS
      "-ffp-contract=fast;$<$<CXX_COMPILER_ID:GNU>:-fexpensive-optimizations>;${STREW_PROCESSOR_FLAGS}")
    target_sources(strew_view_tests PRIVATE kokkos/checked_bounds_test.cpp)
    set_source_files_properties(kokkos/checked_bounds_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  target_link_libraries(strew_view_tests PRIVATE strew_test_support strew::strew)
  target_sources(strew_operator_tests PRIVATE $<TARGET_OBJECTS:strew_view_tests>)
  if(KokkosKernels_FOUND)
    target_sources(strew_view_tests PRIVATE kokkos/crs_matrix_test.cpp)
    target_link_libraries(strew_view_tests PRIVATE Kokkos::kokkoskernels)
    target_link_libraries(strew_operator_tests PRIVATE $<LINK_ONLY:Kokkos::kokkoskernels>)
  else()
    message(STATUS "strew: no Kokkos Kernels, so plans are not checked against its spmv")
  endif()
endif()

# These choose their own device, so one run of them is enough.
set(once "Huge|GeometryOfItsOwnKernel|NamedGpus/.*|Scale")
add_suites(operators.once strew_operator_tests ONLY "(${once})$" ENVIRONMENT OMP_WAIT_POLICY=passive OMP_NUM_THREADS=2)
# Further arguments are environment variables.
function(test_operators name)
  add_suites(operators.${name} strew_operator_tests EXCEPT ${once} ENVIRONMENT OMP_WAIT_POLICY=passive ${ARGN})
endfunction()
test_operators(threads1 OMP_NUM_THREADS=1)
if(STREW_BACKEND STREQUAL openmp)
  test_operators(threads5 OMP_NUM_THREADS=5)
endif()
if(NOT STREW_ON_GPU)
  test_operators(mi300 OMP_NUM_THREADS=3 STREW_EMULATE=mi300)
endif()

function(expect_compile_error macro message)
  string(TOLOWER ${macro} name)
  add_library(strew_${name} OBJECT EXCLUDE_FROM_ALL kokkos/misuse.cpp)
  set_target_properties(strew_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(strew_${name} PRIVATE ${macro})
  target_link_libraries(strew_${name} PRIVATE strew_headers Kokkos::kokkos)
  add_test(NAME compile.refuses_${name}
    COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target strew_${name})
  set_tests_properties(compile.refuses_${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${message}" RESOURCE_LOCK build_tree)
endfunction()
expect_compile_error(CONST_DESTINATION "error.*strew: a View of const elements cannot be a destination")
expect_compile_error(FOREIGN_MEMORY "error.*strew: this View is in a memory space that no")
expect_compile_error(OFFSET_VIEW "error.*strew: indices count from 0")
expect_compile_error(BEYOND_SUMS
  "only ScatterSum.*of float or double.*has no subview.*has no resize.*only adds")
expect_compile_error(FAST_MATH "error.*strew: exact sums need IEEE arithmetic")
target_compile_options(strew_fast_math PRIVATE -ffast-math)

if(STREW_BUILD_COMMAND)
  find_package(nlohmann_json 3 REQUIRED)
  add_library(strew_sandbox STATIC support/long_run.cpp support/process.cpp support/sandbox.cpp)
  target_link_libraries(strew_sandbox PUBLIC strew_test_support strew_batch nlohmann_json::nlohmann_json
    PRIVATE strew_host_only HDF5::HDF5)
  strew_text_macros(support/sandbox.cpp
    "STREW_COMMAND=$<TARGET_FILE:strew_command>" "STREW_TEST_DATA=${CMAKE_CURRENT_SOURCE_DIR}/data")
  add_dependencies(strew_sandbox strew_command)

  add_executable(strew_command_tests
    apps/spatter_test.cpp io/compare_test.cpp io/hdf5_test.cpp io/views_test.cpp
    batch/check_test.cpp batch/command_test.cpp batch/deck_errors_test.cpp batch/explain_test.cpp
    batch/machine_test.cpp batch/operands_test.cpp batch/regression_test.cpp batch/resume_test.cpp batch/tune_command_test.cpp)
  target_link_libraries(strew_command_tests PRIVATE strew_sandbox strew_host_only HDF5::HDF5)
  add_suites(command strew_command_tests)
  foreach(deck quickstart histogram group_statistics pagerank)
    add_test(NAME inputs.${deck} COMMAND strew_command run ${PROJECT_SOURCE_DIR}/inputs/${deck}.toml)
  endforeach()
  # Programs on the public components, which the Python tests run.
  if(NOT STREW_BACKEND MATCHES "cuda|hip")
    add_executable(strew_custom_command batch/custom_command.cpp)
    target_link_libraries(strew_custom_command PRIVATE strew::batch)
    add_executable(strew_probe apps/probe.cpp)
    target_link_libraries(strew_probe PRIVATE strew::app strew::distributed HDF5::HDF5)
    foreach(program strew_custom_command strew_probe)
      target_compile_options(${program} PRIVATE -O0 ${STREW_IEEE_FLAGS} ${STREW_TEST_OPTIONS})
    endforeach()
    add_python_tests(programs.io io)
    add_python_tests(programs.batch batch)
  endif()
  foreach(deck gathers scatters fused)
    add_test(NAME golden.${deck} COMMAND strew_command run ${CMAKE_CURRENT_SOURCE_DIR}/golden/${deck}.toml)
    add_test(NAME golden.${deck}.mi250x
      COMMAND strew_command run ${CMAKE_CURRENT_SOURCE_DIR}/golden/${deck}.toml --emulate mi250x)
  endforeach()
  if(STREW_BUILD_APPLICATIONS)
    add_executable(strew_application_tests apps/apps_test.cpp)
    target_link_libraries(strew_application_tests PRIVATE strew_sandbox strew_host_only)
    foreach(name embed gcn fem pic md)
      if(TARGET strew-${name})
        add_dependencies(strew_application_tests strew-${name})
        add_test(NAME apps.${name} COMMAND strew_application_tests --gtest_brief=1 --gtest_filter=*${name}*)
        set_tests_properties(apps.${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive
          FAIL_REGULAR_EXPRESSION " 0 tests")
      endif()
    endforeach()
    if(TARGET strew_probe)
      add_python_tests(programs.apps apps)
    endif()
  endif()
  add_python_tests(scripts scripts)
  if(STREW_MPI)
    add_subdirectory(mpi)
  endif()
endif()

add_subdirectory(configure)
add_subdirectory(architecture)
if(STREW_BACKEND STREQUAL stand_in)
  add_subdirectory(device)
endif()

# What was set when strew was configured, as the tests should find it.
list(JOIN STREW_THRESHOLDS " " thresholds)
strew_text_macros(ops/upstream_bugs_test.cpp "ASKED_RANK=${STREW_MAX_RANK}" "ASKED_THRESHOLDS=${thresholds}")
