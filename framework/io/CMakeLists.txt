find_package(nlohmann_json 3 REQUIRED)

add_library(strew_io STATIC array_cache.cpp
  attributes.cpp compare.cpp conventions.cpp dataset.cpp dataspace.cpp description.cpp
  forgiving_driver.cpp particle_codes.cpp shutdown.cpp spare_copy.cpp
  hdf5.cpp hdf5_types.cpp listing.cpp lzf.cpp mapping_order.cpp netcdf.cpp
  open_file.cpp packing.cpp raw_result.cpp records.cpp
  replace.cpp staging.cpp stored_array.cpp transfer.cpp utf8.cpp virtual_dataset.cpp virtual_sources.cpp
  views.cpp writer.cpp)
target_link_libraries(strew_io PUBLIC strew_ops PRIVATE strew_source strew_host_only HDF5::HDF5
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
strew_compile_in_batches(strew_io)
if(STREW_MPI)
  target_link_libraries(strew_io PUBLIC strew_mpi)
endif()

find_path(STREW_LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf)
find_library(STREW_LZF_LIBRARY lzf)
if(STREW_LZF_INCLUDE_DIR AND STREW_LZF_LIBRARY)
  target_compile_definitions(strew_io PRIVATE STREW_HAS_LZF)
  target_include_directories(strew_io SYSTEM PRIVATE ${STREW_LZF_INCLUDE_DIR})
  target_link_libraries(strew_io PRIVATE ${STREW_LZF_LIBRARY})
else()
  message(STATUS "strew: no liblzf, so datasets compressed with lzf need HDF5's plugin for it")
endif()
