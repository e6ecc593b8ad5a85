# strew_text_macros(SOURCE NAME=TEXT...) writes the header text_macros.hpp for that file alone.
# A text cannot go in a -D flag: nvcc splits it at commas, and nvcc_wrapper drops its spaces and
# breaks its quotes.
function(strew_text_macros source)
  set(lines "#pragma once\n")
  foreach(macro IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.*)$" _ "${macro}")
    string(APPEND lines "#define ${CMAKE_MATCH_1} R\"text(${CMAKE_MATCH_2})text\"\n")
  endforeach()
  cmake_path(GET source STEM name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/texts/${name}/$<CONFIG>)
  file(GENERATE OUTPUT ${folder}/text_macros.hpp CONTENT "${lines}" CONDITION $<COMPILE_LANGUAGE:CXX>)
  set_property(SOURCE ${source} APPEND PROPERTY INCLUDE_DIRECTORIES ${folder})
endfunction()
