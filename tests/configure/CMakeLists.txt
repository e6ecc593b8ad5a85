# Configures a project, whose output must match. Further arguments are CMake's.
function(expect_of_configuring name project output)
  add_test(NAME configure.${name}
    COMMAND ${CMAKE_COMMAND} -S ${project} -B ${name} -G ${CMAKE_GENERATOR}
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DKokkos_DIR=${Kokkos_DIR} ${ARGN})
  set_tests_properties(configure.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${output}")
endfunction()

if(STREW_BACKEND STREQUAL stand_in)
  expect_of_configuring(subproject_takes_the_gpu ${CMAKE_CURRENT_SOURCE_DIR}/application
    "stand_in backend.*Generating done" -DHOST_KOKKOS_DIR=${HOST_KOKKOS_DIR})
  return()
endif()

foreach(backend cuda hip)
  string(TOUPPER ${backend} device)
  if(NOT device IN_LIST Kokkos_DEVICES)
    expect_of_configuring(refuses_${backend} ${PROJECT_SOURCE_DIR}
      "CMake Error.*Kokkos_ENABLE_${device}=ON" -DSTREW_BACKEND=${backend})
  endif()
endforeach()

string(CONCAT flags [[cflags: -I/my\\ kokkos/include -x hip.libs: .* -lstrew_core -Wl,--enable-new-dtags ]]
  [[-Wl,-rpath,/mpi /mpi/libmpi.so /my\\ kokkos/libcore.a /cuda/stubs/libcuda.so -latomic\..*Generating done]])
expect_of_configuring(pkg_config_flags ${CMAKE_CURRENT_SOURCE_DIR}/pkg_config "${flags}")

if(STREW_PROCESSOR_FLAGS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  expect_of_configuring(refuses_portable_on_native_kokkos ${CMAKE_CURRENT_SOURCE_DIR}/application
    "CMake Error.*STREW_PORTABLE is set" -DSTREW_PORTABLE=ON -DARCH=native)
  expect_of_configuring(checks_the_processor_of_kokkos ${CMAKE_CURRENT_SOURCE_DIR}/application
    "checked: -march=haswell;-mtune=haswell.*Generating done" -DSTREW_PORTABLE=ON -DARCH=haswell)
endif()

add_test(NAME configure.refuses_unknown_threshold
  COMMAND ${CMAKE_COMMAND} -DSTREW_THRESHOLDS=many_indexes=5 -P ${PROJECT_SOURCE_DIR}/cmake/Thresholds.cmake)
set_tests_properties(configure.refuses_unknown_threshold PROPERTIES
  PASS_REGULAR_EXPRESSION "CMake Error.*many_indexes")
