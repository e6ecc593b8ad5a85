# Usage: cmake -DROOT=SOURCE_DIR -P CheckIncludes.cmake
# Holds the #include lines of ROOT against the table of folders in its docs/internals.md:
# - every source file is in a folder of the table;
# - a folder uses only folders above it, and does include each that it names;
# - a file includes only its own folder and those that its row names. Any file may include
#   include/strew, and those of ops and framework may include ops/core;
# - a file in team/ includes none in cpu/, which a GPU's compiler does not see.
cmake_minimum_required(VERSION 3.21)

set(folders "")
file(READ ${ROOT}/docs/internals.md page)
string(REGEX REPLACE "[][;]" "" page "${page}") # these would split CMake's lists
string(REGEX MATCHALL "\n\\| `[a-z0-9]+/[a-z0-9/]+` \\|[^\n]*" rows "${page}")
foreach(row IN LISTS rows)
  string(REGEX MATCH "`([a-z0-9/]+)`.*\\|([^|]*)\\|$" row "${row}")
  set(folder ${CMAKE_MATCH_1})
  string(REGEX MATCHALL "`[a-z0-9/]+`" names "${CMAKE_MATCH_2}")
  set(allowed_${folder} ${folder} include/strew)
  if(folder MATCHES "^(ops|framework)/")
    list(APPEND allowed_${folder} ops/core)
  endif()
  foreach(name IN LISTS names)
    string(REPLACE "`" "" name ${name})
    set(used ${folders})
    list(FILTER used INCLUDE REGEX "(^|/)${name}$") # the table gives the end of a folder's path
    list(LENGTH used count)
    if(NOT count EQUAL 1)
      message(SEND_ERROR "${folder} uses '${name}', which must name one folder above it")
    endif()
    list(APPEND unused_${folder} ${used})
    list(APPEND allowed_${folder} ${used})
  endforeach()
  list(APPEND folders ${folder})
endforeach()

# Sets `result` to the innermost folder of the table that holds `path`, or to nothing.
function(find_folder path result)
  while(path AND NOT path IN_LIST folders)
    cmake_path(GET path PARENT_PATH path)
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT}
  ${ROOT}/include/*pp ${ROOT}/framework/*pp ${ROOT}/ops/*pp ${ROOT}/apps/*pp ${ROOT}/python/*pp)
if(NOT files)
  message(SEND_ERROR "${ROOT} has no source files")
endif()
foreach(file IN LISTS files)
  find_folder(${file} folder)
  if(NOT folder)
    message(SEND_ERROR "${file} is in no folder of the table")
    continue()
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include (\"|<(strew|framework|ops|apps|python)/)")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
    string(REGEX REPLACE "^strew/" "include/strew/" header ${header})
    if(NOT header MATCHES "/") # a file beside this one
      set(header ${folder}/${header})
    endif()
    find_folder(${header} used)
    if(NOT used IN_LIST allowed_${folder})
      message(SEND_ERROR "${file} must not include ${header}: the row of ${folder} does not name its folder")
    elseif(file MATCHES "/team/" AND header MATCHES "/cpu/")
      message(SEND_ERROR "${file} must not include ${header}, which a GPU's compiler does not see")
    endif()
    list(REMOVE_ITEM unused_${folder} "${used}")
  endforeach()
endforeach()

foreach(folder IN LISTS folders)
  if(unused_${folder})
    message(SEND_ERROR "${folder} does not use ${unused_${folder}}")
  endif()
endforeach()
