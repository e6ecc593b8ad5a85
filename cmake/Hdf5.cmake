# Finds the HDF5 that suits the build.

if(STREW_MPI)
  set(HDF5_PREFER_PARALLEL ON)
endif()
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_VERSION MATCHES "^1\\.12\\.0")
  message(FATAL_ERROR "HDF5 1.12.0 lacks H5Pset_file_locking, which 1.10.7 and 1.12.1 have. Set HDF5_ROOT to another.")
endif()
# The first is from CMake's own search, the others from the package files of HDF5 1.x and 2.x.
if(STREW_MPI AND NOT (HDF5_IS_PARALLEL OR HDF5_ENABLE_PARALLEL OR HDF5_PROVIDES_PARALLEL))
  message(FATAL_ERROR "With STREW_MPI the command needs a parallel HDF5, but ${HDF5_C_LIBRARIES} is "
    "serial. Set HDF5_ROOT to one, or STREW_BUILD_COMMAND to OFF.")
endif()
