# Finds the HDF5 that suits the build.

if(STREW_MPI)
  set(HDF5_PREFER_PARALLEL ON)
endif()
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
if(STREW_MPI AND NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "With STREW_MPI the command needs a parallel HDF5, but ${HDF5_C_LIBRARIES} is "
    "serial. Set HDF5_ROOT to one, or STREW_BUILD_COMMAND to OFF.")
endif()
