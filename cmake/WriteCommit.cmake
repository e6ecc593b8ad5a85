# Usage: cmake -DROOT=SOURCE_DIR -DOUTPUT=FILE.cpp -P WriteCommit.cmake
# Defines strew::detail::commit. The file is left alone if it has not changed, so nothing is rebuilt.
cmake_minimum_required(VERSION 3.21)

set(commit "$Format:%H$") # `git archive` fills it in; see .gitattributes
# Without a .git of its own, git would answer for a project that holds a copy of strew.
if(EXISTS ${ROOT}/.git)
  execute_process(COMMAND git -C ${ROOT} describe --always --dirty --abbrev=40 --exclude=*
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+(-dirty)?$")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
namespace strew::detail {
extern const char* const commit = "@commit@";
}
]] @ONLY)
