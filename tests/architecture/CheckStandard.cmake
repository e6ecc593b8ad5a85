# Each public header in ROOT, compiled as C++17 by COMPILER, must give one error, which says why.
# INCLUDES are the folders of the headers that it needs.

file(GLOB headers ${ROOT}/include/strew/*.hpp ${ROOT}/include/strew/app/*.hpp)
list(TRANSFORM INCLUDES PREPEND -I)
foreach(header IN LISTS headers)
  # These start with Kokkos, which is slow to read.
  file(STRINGS ${header} needs_kokkos REGEX "#include <Kokkos_(Core|ScatterView)")
  if(needs_kokkos)
    continue()
  endif()
  execute_process(COMMAND ${COMPILER} -std=c++17 -fopenmp -fsyntax-only -DSTREW_WITHOUT_MPI ${INCLUDES} -x c++ ${header}
    ERROR_VARIABLE output)
  string(REGEX MATCHALL "error: [^\n]*" errors "${output}")
  if(NOT errors MATCHES "^error: '?strew needs C\\+\\+20[^;]*$")
    message(SEND_ERROR "${header} gives: ${errors}")
  endif()
endforeach()
