# Whole jobs, as real processes.

function(add_probe name)
  add_executable(${name} ${ARGN})
  odeon_set_options(${name})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  target_link_libraries(${name} PRIVATE odeon::odeon)
  odeon_use_precompiled(probe ${name})
endfunction()

add_probe(bootstrap_probe bootstrap_probe.cpp)
target_include_directories(bootstrap_probe PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")

# One program linked in two ways, which differ in their build ids and in no function.
add_library(runtime_probe_code OBJECT runtime_probe.cpp)
odeon_set_options(runtime_probe_code)
target_link_libraries(runtime_probe_code PRIVATE odeon::odeon)
odeon_use_precompiled(probe runtime_probe_code)
add_probe(runtime_probe $<TARGET_OBJECTS:runtime_probe_code>)
add_probe(runtime_probe_twin $<TARGET_OBJECTS:runtime_probe_code>)
target_link_options(runtime_probe_twin PRIVATE LINKER:--hash-style=sysv)

add_probe(embedded_probe embedded_probe.cpp)
target_include_directories(embedded_probe PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")

# One includes no CAF, and the other is compiled for OpenMP.
set_target_properties(bootstrap_probe embedded_probe PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

# It is also loaded into programs that have no sanitizer, and is called while one starts.
add_library(stuck_calls MODULE stuck_calls.cpp)
odeon_set_options(stuck_calls)
target_compile_options(stuck_calls PRIVATE -fno-sanitize=all)
target_link_options(stuck_calls PRIVATE -fno-sanitize=all)

odeon_add_test(jobs
  SOURCES command_test.cpp embedding_test.cpp ending_test.cpp hosts_test.cpp joining_test.cpp
    output_test.cpp runtime_test.cpp surroundings_test.cpp exit_cause_test.cpp
  LIBRARIES odeon_launcher odeon::runtime odeon_test_process fmt::fmt
  SUITES blocked_network command descriptors embedding ending ending_under_mpirun
    first_cause first_program forwarded_signals joining output runtime_end runtime_start two_hosts)
target_include_directories(test_jobs PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")
add_dependencies(test_jobs
  odeon odeon-first bootstrap_probe embedded_probe runtime_probe runtime_probe_twin stuck_calls)
if(ODEON_SANITIZE)
  target_compile_definitions(test_jobs PRIVATE ODEON_SANITIZED)
endif()

if(TARGET odeon-halo)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(embedded_probe PRIVATE OpenMP::OpenMP_CXX)
  target_compile_definitions(test_jobs PRIVATE WITH_HALO)
  add_dependencies(test_jobs odeon-halo)
endif()

# Open MPI leaks as it ends, so a sanitizer would fail every rank.
pkg_check_modules(openmpi QUIET IMPORTED_TARGET ompi-c)
if(openmpi_FOUND AND NOT ODEON_SANITIZE)
  target_link_libraries(embedded_probe PRIVATE PkgConfig::openmpi)
  target_compile_definitions(embedded_probe PRIVATE WITH_MPI OMPI_SKIP_MPICXX)
  target_compile_definitions(test_jobs PRIVATE WITH_MPI)
endif()
