add_executable(strew_distributed_tests distributed_test.cpp exact_ranks_test.cpp exchanges_test.cpp
  ghost_sums_test.cpp traffic.cpp main.cpp)
target_link_libraries(strew_distributed_tests PRIVATE strew_test_support strew::mpi)

add_executable(strew_mpi_command_tests mpi_command_test.cpp)
target_link_libraries(strew_mpi_command_tests PRIVATE strew_sandbox strew_host_only)
strew_text_macros(mpi_command_test.cpp "STREW_LAUNCHER=${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}")

add_custom_target(strew_mpi_tests DEPENDS strew_distributed_tests strew_mpi_command_tests)
if(TARGET strew-fem)
  add_dependencies(strew_mpi_tests strew-fem)
  target_compile_definitions(strew_mpi_command_tests PRIVATE STREW_HAS_FEM)
endif()
if(TARGET strew-md)
  add_dependencies(strew_mpi_tests strew-md strew-pic)
  target_compile_definitions(strew_mpi_command_tests PRIVATE STREW_HAS_APPLICATIONS)
endif()
if(TARGET strew_probe)
  add_dependencies(strew_mpi_tests strew_probe)
endif()

add_test(NAME mpi.command COMMAND strew_mpi_command_tests --gtest_brief=1)
set(tests mpi.command)
foreach(ranks 1 2 3 5)
  add_test(NAME mpi.plans${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:strew_distributed_tests> --gtest_brief=1 --kokkos-disable-warnings)
  list(APPEND tests mpi.plans${ranks})
endforeach()

if(STREW_BACKEND STREQUAL openmp)
  foreach(name threads h100)
    add_test(NAME mpi.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
      $<TARGET_FILE:strew_distributed_tests> --gtest_brief=1 --gtest_filter=GhostSums.* --kokkos-disable-warnings)
    list(APPEND tests mpi.${name})
  endforeach()
endif()

if(STREW_BACKEND STREQUAL stand_in)
  target_sources(strew_distributed_tests PRIVATE ../device/aware_mpi.cpp)
  set_source_files_properties(../device/aware_mpi.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_options(strew_distributed_tests PRIVATE
    LINKER:--wrap=MPI_Isend,--wrap=MPI_Irecv,--wrap=MPI_Wait,--wrap=MPI_Finalize)
  add_test(NAME mpi.gpu_aware COMMAND ${CMAKE_COMMAND} -E env STREW_GPU_AWARE_MPI=1 ${MPIEXEC_EXECUTABLE}
    ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:strew_distributed_tests> --gtest_brief=1 --kokkos-disable-warnings)
  list(APPEND tests mpi.gpu_aware)
endif()

# Open MPI needs these in a container and on few cores. A hang is a failure.
set(environment OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none)
set_tests_properties(${tests} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600 RUN_SERIAL ON)
if(TARGET strew_probe AND TARGET strew-md)
  add_python_tests(mpi.programs apps FILES framework_test.py reruns_test.py OPTIONS -k OnRanks
    ENVIRONMENT ${environment} "STREW_LAUNCHER=${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}")
endif()
if(STREW_BACKEND STREQUAL openmp)
  set_property(TEST mpi.threads APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive)
  set_property(TEST mpi.h100 APPEND PROPERTY ENVIRONMENT STREW_EMULATE=h100)
endif()
