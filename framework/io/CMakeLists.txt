find_package(nlohmann_json 3 REQUIRED)

add_library(strew_io STATIC
  files/raw_result.cpp files/replace.cpp files/spare_copy.cpp files/utf8.cpp
  hdf5/attributes.cpp hdf5/forgiving_driver.cpp hdf5/hdf5.cpp hdf5/hdf5_types.cpp hdf5/lzf.cpp
  hdf5/open_file.cpp hdf5/records.cpp hdf5/shutdown.cpp
  array/constant_component.cpp array/dataspace.cpp array/mapping_order.cpp array/stored_array.cpp
  array/transfer.cpp array/virtual_dataset.cpp array/virtual_sources.cpp
  dataset/array_cache.cpp dataset/conventions.cpp dataset/dataset.cpp dataset/description.cpp
  dataset/listing.cpp dataset/netcdf.cpp dataset/packing.cpp
  tensors/compare.cpp tensors/staging.cpp tensors/views.cpp tensors/writer.cpp)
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
