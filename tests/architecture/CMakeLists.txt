set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckIncludes.cmake)
add_test(NAME architecture.includes COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} ${check})

# The control: a tree with each fault that the check must find.
set(faulty ${CMAKE_CURRENT_BINARY_DIR}/faulty)
file(WRITE ${faulty}/docs/internals.md "
| `ops/low` | | `high` |
| `ops/idle` | | `low` |
| `ops/high` | | `low` |
| `ops/top` | | `high` |
")
file(WRITE ${faulty}/ops/high/team/a.hpp "#include \"ops/low/cpu/b.hpp\"\n")
file(WRITE ${faulty}/ops/low/cpu/b.hpp "#include \"ops/high/team/a.hpp\"\n")
file(WRITE ${faulty}/ops/stray/c.hpp "")
# top uses high, which uses low. That does not let top include low.
file(WRITE ${faulty}/ops/top/d.hpp "#include \"ops/high/team/a.hpp\"\n#include \"ops/low/cpu/b.hpp\"\n")
add_test(NAME architecture.control COMMAND ${CMAKE_COMMAND} -DROOT=${faulty} ${check})
set_tests_properties(architecture.control PROPERTIES PASS_REGULAR_EXPRESSION
  "low uses 'high'.*a.hpp must not include.*b.hpp must not include.*c.hpp is in no folder.*d.hpp must not include ops/low.*idle does not use")

set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckTypeNames.cmake)
add_test(NAME architecture.type_names COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} ${check})
set(twins ${CMAKE_CURRENT_BINARY_DIR}/twins)
foreach(folder framework ops)
  file(WRITE ${twins}/${folder}/twin.hpp "namespace strew {\nstruct Twin {};\n}  // namespace strew\n")
endforeach()
add_test(NAME architecture.type_names_control COMMAND ${CMAKE_COMMAND} -DROOT=${twins} ${check})
set_tests_properties(architecture.type_names_control PROPERTIES PASS_REGULAR_EXPRESSION "strew::Twin is defined twice")

if(Kokkos_VERSION VERSION_LESS 5 AND NOT STREW_ON_GPU)
  add_test(NAME compile.refuses_cxx17 COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} "-DINCLUDES=$<TARGET_PROPERTY:strew,INTERFACE_INCLUDE_DIRECTORIES>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckStandard.cmake)
endif()
