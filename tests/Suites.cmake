# Gives CTest a test for each suite of GoogleTest, and for each file of Python tests. Both are found
# when CTest starts, which reads this file too.

function(call_when_ctest_starts name call)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/ctest/${name})
  file(GENERATE OUTPUT ${script}.$<CONFIG>.cmake CONTENT "include([[${CMAKE_CURRENT_FUNCTION_LIST_FILE}]])\n${call}\n")
  set(config "${CMAKE_BUILD_TYPE}")
  if(CMAKE_CONFIGURATION_TYPES)
    set(config "\${CTEST_CONFIGURATION_TYPE}")
  endif()
  file(WRITE ${script}.ctest "include(\"${script}.${config}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script}.ctest)
endfunction()

# Adds NAME.SUITE for the suites that match the regular expression ONLY, and not EXCEPT.
function(add_suites name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ONLY;EXCEPT" ENVIRONMENT)
  set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${target}>)
  call_when_ctest_starts(${name}
    "find_suites(${name} [[${program}]] [[${arg_ONLY}]] [[${arg_EXCEPT}]] [[${arg_ENVIRONMENT}]])")
endfunction()

# Adds NAME.FILE for each FILE_test.py in a folder of tests/. They run this build's programs.
function(add_python_tests name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES;OPTIONS;ENVIRONMENT")
  set(environment ${arg_ENVIRONMENT} STREW_COMMAND=$<TARGET_FILE:strew_command>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/io PYTHONDONTWRITEBYTECODE=1)
  call_when_ctest_starts(${name}
    "find_python_tests(${name} [[${PROJECT_SOURCE_DIR}/tests/${folder}]] [[${arg_OPTIONS}]] [[${environment}]] [[${arg_FILES}]])")
endfunction()

function(find_suites name program only except environment)
  execute_process(COMMAND ${program} --gtest_list_tests OUTPUT_VARIABLE list ERROR_QUIET)
  string(REGEX MATCHALL "\n[A-Za-z0-9_/]+\\." suites "\n${list}")
  list(TRANSFORM suites REPLACE "[\n.]" "")
  list(FILTER suites INCLUDE REGEX "^(${only})")
  list(FILTER suites EXCLUDE REGEX "^(${except})$")
  if(NOT suites)
    add_test(${name}.NOT_BUILT ${name}.NOT_BUILT)
  endif()
  foreach(suite IN LISTS suites)
    add_test(${name}.${suite} ${program} --gtest_brief=1 --gtest_filter=${suite}.*)
    set_tests_properties(${name}.${suite} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200)
  endforeach()
endfunction()

function(find_python_tests name folder options environment files)
  if(NOT files)
    file(GLOB files RELATIVE ${folder} ${folder}/*_test.py)
  endif()
  execute_process(COMMAND python3 -c "import importlib.util as u; exit(not u.find_spec('h5py'))"
    RESULT_VARIABLE lacks_h5py ERROR_QUIET)
  foreach(file IN LISTS files)
    string(REPLACE _test.py "" test ${name}.${file})
    add_test(${test} python3 -m unittest discover --start-directory ${folder} --pattern ${file} ${options})
    set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200)
    if(lacks_h5py)
      set_tests_properties(${test} PROPERTIES DISABLED ON)
    endif()
  endforeach()
endfunction()
