find_package(HDF5 1.10 REQUIRED COMPONENTS C)

add_library(strew_io STATIC compare.cpp hdf5.cpp hdf5_types.cpp reader.cpp replace.cpp writer.cpp)
target_link_libraries(strew_io PUBLIC strew_core PRIVATE strew_source strew_host_only HDF5::HDF5)
target_compile_options(strew_io PRIVATE -fno-fast-math)
