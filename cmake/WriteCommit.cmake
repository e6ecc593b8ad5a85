# Usage: cmake -DROOT=SOURCE_DIR -DOUTPUT=FILE.cpp -P WriteCommit.cmake
# Defines strew::detail::commit. The file is left alone if it has not changed, so nothing is rebuilt.
cmake_minimum_required(VERSION 3.21)

set(commit "$Format:%H$") # `git archive` fills it in; see .gitattributes
# Without a .git of its own, git would answer for a project that holds a copy of strew.
if(EXISTS ${ROOT}/.git)
  # Without that flag git would rewrite its index, which `sudo make install` then leaves to root.
  set(git git -C ${ROOT} --no-optional-locks)
  execute_process(COMMAND ${git} rev-parse HEAD
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND ${git} status --porcelain --untracked-files=no OUTPUT_VARIABLE changes ERROR_QUIET)
  if(changes)
    string(APPEND commit -dirty)
  endif()
endif()
if(NOT commit MATCHES "^[0-9a-f]+(-dirty)?$")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
namespace strew::detail {
extern const char* const commit = "@commit@";
}
]] @ONLY)
