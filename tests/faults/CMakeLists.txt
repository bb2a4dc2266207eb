# The runtime under stress, on real processes and threads.

add_probe(fault_probe probe.cpp deaths.cpp floods.cpp growth.cpp large_data.cpp memory.cpp
  own_threads.cpp personas.cpp streams.cpp threads.cpp)
target_include_directories(fault_probe PRIVATE
  "${PROJECT_SOURCE_DIR}/runtime/src" "${PROJECT_SOURCE_DIR}/tests")

odeon_add_test(faults
  SOURCES faults_test.cpp
  LIBRARIES odeon_test_process
  SUITES bounded_memory contention flooding_actors growing_memory large_data one_sided own_threads
    real_threads stuck_jobs
  SLOW_SUITES huge_messages)
add_dependencies(test_faults odeon fault_probe)
# Their ranks keep both cores busy.
set_tests_properties(faults.bounded_memory faults.flooding_actors faults.real_threads PROPERTIES
  PROCESSORS 2)
if(ODEON_SANITIZE)
  target_compile_definitions(test_faults PRIVATE ODEON_SANITIZED)
  # Its floods run millions of times through inline code.
  target_compile_options(fault_probe PRIVATE -O1)
  set_target_properties(fault_probe PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

odeon_add_test(failures
  SOURCES failures_test.cpp
  LIBRARIES odeon_test_process
  SUITES killed_ranks lossy_network reset_connections silent_ranks
  SLOW_SUITES a_minute_of_computing lossy_network_at_length
  TIMEOUT 300)
target_compile_definitions(test_failures PRIVATE ODEON_GENOME="${ODEON_GENOME}")
add_dependencies(test_failures odeon odeon-heat odeon-kmer fault_probe)
