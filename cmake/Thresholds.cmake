# Turns STREW_THRESHOLDS into the list that strew/config.hpp holds.
cmake_policy(VERSION 3.21)

file(READ ${CMAKE_CURRENT_LIST_DIR}/../ops/policy/thresholds.hpp thresholds)
set(STREW_THRESHOLD_LIST "")
foreach(setting IN LISTS STREW_THRESHOLDS)
  if(NOT setting MATCHES "^([a-z_0-9]+)=([1-9][0-9]*)$")
    message(FATAL_ERROR
      "STREW_THRESHOLDS has '${setting}', but takes NAME=VALUE with a positive whole number. "
      "Semicolons separate them.")
  endif()
  set(name ${CMAKE_MATCH_1})
  string(APPEND STREW_THRESHOLD_LIST "{\"${name}\", ${CMAKE_MATCH_2}}, ")
  if(NOT thresholds MATCHES "\nSTREW_THRESHOLD\\([a-z0-9_]+, ${name},")
    message(FATAL_ERROR "STREW_THRESHOLDS sets '${name}', which ops/policy/thresholds.hpp does not have.")
  endif()
endforeach()
