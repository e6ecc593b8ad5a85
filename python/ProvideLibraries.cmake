# Gives pip's build the Kokkos and the Highway that scripts/setup would use, unless the user has them.
function(strew_provide library prefix)
  execute_process(COMMAND_ERROR_IS_FATAL ANY WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND bash -eu python/provide.sh ${library} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${prefix} ${found} PARENT_SCOPE)
endfunction()

if(NOT Kokkos_ROOT AND NOT Kokkos_DIR AND NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET)
  if(NOT Kokkos_FOUND AND STREW_BACKEND MATCHES "openmp|serial")
    strew_provide(kokkos Kokkos_ROOT)
  endif()
endif()

find_path(STREW_HIGHWAY_DIR hwy/highway.h)
if(NOT STREW_HIGHWAY_DIR)
  strew_provide(highway prefix)
  set(STREW_HIGHWAY_DIR ${prefix}/include)
endif()
