# The shape of the project: its layers, its public headers, its manual and its packages.

add_test(NAME project.layers
  COMMAND "${CMAKE_COMMAND}" "-Droot=${PROJECT_SOURCE_DIR}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/layers_test.cmake")
set_tests_properties(project.layers PROPERTIES LABELS project TIMEOUT 600)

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
    ENVIRONMENT
      "BUILD_FOLDER=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CAF_INCLUDE_DIR=${CAF_INCLUDE_DIR}")
endfunction()

add_project_test(headers headers_test project 600)
add_project_test(install install_test project 600)
add_project_test(starter starter_test project 600)
add_project_test(programs programs_test project 120)
add_project_test(mistakes mistakes_test project 600)
add_project_test(manual manual_test project 120)
add_project_test(samples samples_test project 600)
foreach(name both_compilers fetched switched_off without_caf)
  add_project_test(${name} packages_test slow 3600)
endforeach()
