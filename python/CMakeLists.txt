# The extension module strew._core. It sees strew as any application does.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Only this file needs Kokkos' headers, and so a GPU's compiler.
add_library(strew_python_contexts OBJECT binding/contexts.cpp)
target_link_libraries(strew_python_contexts PRIVATE strew_source strew)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS binding/module.cpp binding/operands.cpp
  binding/options.cpp binding/snapshots.cpp $<TARGET_OBJECTS:strew_python_contexts>)
target_link_libraries(_core PRIVATE strew_source strew_headers strew_host_only $<LINK_ONLY:strew>)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # Another module may hold a Kokkos of its own.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
get_target_property(kokkos_type Kokkos::kokkoscore TYPE)
if(NOT kokkos_type STREQUAL STATIC_LIBRARY OR STREW_ON_GPU)
  # Not always, because any such path hides the OpenMP runtime of a conda environment.
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS _core LIBRARY DESTINATION strew)

# With BUILD/site on its path, Python imports the package without an install.
set(package ${PROJECT_BINARY_DIR}/site/strew)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/strew strew/*.py strew/torch)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/strew/${source} ${package}/${source} SYMBOLIC)
endforeach()
