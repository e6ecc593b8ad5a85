# The package for find_package(strew), whose operators need only Kokkos; its components; the command.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/strew)

# strew_source and strew_host_only come along because the static libraries name them; they add
# nothing to an application.
install(TARGETS strew strew_distributed strew_ops strew_kernels strew_core strew_headers strew_source strew_host_only
  EXPORT strew INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(STREW_MPI)
  install(TARGETS strew_mpi strew_mpi_component EXPORT strew)
endif()
install(EXPORT strew NAMESPACE strew:: FILE strewTargets.cmake DESTINATION ${package_dir})
install(DIRECTORY include/strew ${PROJECT_BINARY_DIR}/include/strew TYPE INCLUDE
  FILES_MATCHING PATTERN *.hpp)

configure_file(cmake/strewConfig.cmake.in strewConfig.cmake @ONLY)
# Before 1.0, a minor release may ask for a change to a program; see CHANGELOG.md.
write_basic_package_version_file(strewConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/strewConfig.cmake ${PROJECT_BINARY_DIR}/strewConfigVersion.cmake
  DESTINATION ${package_dir})
include(${CMAKE_CURRENT_LIST_DIR}/PkgConfig.cmake)

if(STREW_BUILD_COMMAND)
  # Each has a file of its own, so that a project looks only for what its components need.
  foreach(component io batch app)
    install(TARGETS strew_${component} strew_${component}_component EXPORT strew_${component})
    install(EXPORT strew_${component} NAMESPACE strew:: FILE strew_${component}.cmake DESTINATION ${package_dir})
  endforeach()
  install(TARGETS strew_program strew_system EXPORT strew_batch)
  # An installed component brings those before it; the linker takes only what a program calls.
  target_link_libraries(strew_app_component INTERFACE $<INSTALL_INTERFACE:strew::batch>)
  # A cluster's HDF5 and Kokkos are rarely where the loader looks.
  set_target_properties(strew_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS strew_command)
  install(DIRECTORY inputs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/strew)
  install(DIRECTORY examples/slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/strew)
endif()
