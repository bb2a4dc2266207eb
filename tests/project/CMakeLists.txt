# The shape of the project: its layers, its public headers, its manual and its packages.

include(layer_rules.cmake)

# One source for each public header, which sees only what its layer gives its users.
add_custom_target(public_headers)
foreach(layer IN LISTS layers)
  set(folder "${PROJECT_SOURCE_DIR}/${layer}/include")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.hpp")
  if(NOT headers)
    continue()
  endif()
  add_library(headers_${layer} OBJECT EXCLUDE_FROM_ALL)
  foreach(header IN LISTS headers)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n#include <${header}>\n")
    target_sources(headers_${layer} PRIVATE "${source}")
  endforeach()
  odeon_set_options(headers_${layer})
  set_target_properties(headers_${layer} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(headers_${layer} PRIVATE -O0)
  target_link_libraries(headers_${layer} PRIVATE odeon::${layer})
  add_dependencies(public_headers headers_${layer})
endforeach()

add_test(NAME project.headers
  COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target public_headers)
add_test(NAME project.layers
  COMMAND "${CMAKE_COMMAND}" "-Droot=${PROJECT_SOURCE_DIR}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/layers_test.cmake")
set_tests_properties(project.headers project.layers PROPERTIES LABELS project TIMEOUT 600)
set_tests_properties(project.headers PROPERTIES RUN_SERIAL ON)

# Tests build these against an installation. Lint finds their commands here.
file(GLOB outside_sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/apps/odeon/starter/*.cpp" "${PROJECT_SOURCE_DIR}/docs/samples/*.cpp")
add_library(outside_sources OBJECT EXCLUDE_FROM_ALL ${outside_sources})
odeon_set_options(outside_sources)
set_target_properties(outside_sources PROPERTIES UNITY_BUILD OFF)
target_link_libraries(outside_sources PRIVATE odeon::io odeon::scenario)
pkg_check_modules(openmpi QUIET ompi-c)
target_include_directories(outside_sources SYSTEM PRIVATE ${openmpi_INCLUDE_DIRS})
target_compile_definitions(outside_sources PRIVATE OMPI_SKIP_MPICXX)

find_package(Python3 REQUIRED)

# add_project_test(NAME MODULE LABEL TIMEOUT): the class NAME of MODULE.py.
function(add_project_test name module label timeout)
  add_test(NAME project.${name} COMMAND Python3::Interpreter -B -m unittest -v ${module}.${name}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(project.${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout}
    ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

add_project_test(install install_test project 600)
add_project_test(programs programs_test project 120)
add_project_test(mistakes mistakes_test project 600)
add_project_test(manual manual_test project 120)
add_project_test(samples manual_test project 600)
foreach(name both_compilers fetched switched_off without_caf)
  add_project_test(${name} packages_test slow 3600)
endforeach()
