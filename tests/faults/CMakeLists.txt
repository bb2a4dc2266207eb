# The runtime under stress, on real processes and threads.

add_probe(fault_probe probe.cpp floods.cpp memory.cpp personas.cpp threads.cpp)

odeon_add_test(faults
  SOURCES faults_test.cpp
  LIBRARIES odeon_test_process
  SUITES bounded_memory contention one_sided real_threads stuck_jobs
  SLOW_SUITES huge_messages)
target_compile_definitions(test_faults PRIVATE
  ODEON_COMMAND="$<TARGET_FILE:odeon>"
  FAULT_PROBE="$<TARGET_FILE:fault_probe>")
add_dependencies(test_faults odeon fault_probe)
if(ODEON_SANITIZE)
  target_compile_definitions(test_faults PRIVATE ODEON_SANITIZED)
endif()
