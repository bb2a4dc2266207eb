# The shape of the project: its layers, its public headers and its installed package.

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
add_test(NAME project.install
  COMMAND "${CMAKE_COMMAND}" "-Droot=${PROJECT_SOURCE_DIR}" "-Dbuild=${PROJECT_BINARY_DIR}"
    "-Dcompiler=${CMAKE_CXX_COMPILER}" -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")
set_tests_properties(project.headers project.layers project.install PROPERTIES
  LABELS project TIMEOUT 600)
set_tests_properties(project.headers PROPERTIES RUN_SERIAL ON)
