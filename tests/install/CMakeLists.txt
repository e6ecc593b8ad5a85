# An application that brings strew's source into its own build, in the way that HOW names.
cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

if(HOW STREQUAL fetch)
  include(FetchContent)
  FetchContent_Declare(strew GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(strew)
else()
  # In the same places as the fetched one, so that one build of the kernels serves both checks.
  add_subdirectory(${PROJECT_BINARY_DIR}/_deps/strew-src _deps/strew-build)
endif()

add_executable(${HOW} ${SOURCE})
target_link_libraries(${HOW} PRIVATE strew::strew)
