# Debian's Kokkos, unpacked in KOKKOS_TREE. Its own package file names absolute paths, and
# libraries that it does not ship.
set(libraries ${KOKKOS_TREE}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
include(${libraries}/cmake/Kokkos/KokkosConfigVersion.cmake)
set(Kokkos_VERSION ${PACKAGE_VERSION})
set(Kokkos_DEVICES OPENMP)

find_package(OpenMP REQUIRED COMPONENTS CXX)
if(NOT TARGET Kokkos::kokkos)
  add_library(Kokkos::kokkos INTERFACE IMPORTED)
  add_library(Kokkos::kokkoscore SHARED IMPORTED)
  target_link_libraries(Kokkos::kokkos INTERFACE Kokkos::kokkoscore)
  set_target_properties(Kokkos::kokkoscore PROPERTIES
    IMPORTED_LOCATION ${libraries}/libkokkoscore.so
    INTERFACE_INCLUDE_DIRECTORIES ${KOKKOS_TREE}/usr/include/kokkos
    INTERFACE_LINK_LIBRARIES OpenMP::OpenMP_CXX
    INTERFACE_LINK_OPTIONS LINKER:--allow-shlib-undefined)
endif()
