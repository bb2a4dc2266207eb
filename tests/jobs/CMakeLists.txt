# Whole jobs, as real processes.

function(add_probe name)
  add_executable(${name} ${ARGN})
  odeon_set_options(${name})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  target_link_libraries(${name} PRIVATE odeon::odeon fmt::fmt)
endfunction()

add_probe(bootstrap_probe bootstrap_probe.cpp)
target_include_directories(bootstrap_probe PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")

odeon_add_test(jobs
  SOURCES command_test.cpp ending_test.cpp joining_test.cpp verdict_test.cpp
  LIBRARIES odeon::runtime odeon_launcher odeon_test_process fmt::fmt
  SUITES command ending ending_under_mpirun first_cause joining)
target_include_directories(test_jobs PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")
target_compile_definitions(test_jobs PRIVATE
  ODEON_VERSION="${PROJECT_VERSION}"
  ODEON_COMMAND="$<TARGET_FILE:odeon>"
  BOOTSTRAP_PROBE="$<TARGET_FILE:bootstrap_probe>")
add_dependencies(test_jobs odeon bootstrap_probe)
