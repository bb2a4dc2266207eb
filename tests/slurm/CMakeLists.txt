# Jobs under real Slurm. Each suite gets a cluster of its own from cluster.sh.

odeon_add_test(slurm SOURCES slurm_test.cpp LIBRARIES odeon_test_process civetweb::civetweb fmt::fmt)
add_dependencies(test_slurm
  fault_probe odeon odeon-first odeon-heat odeon-kmer odeon-kv odeon-particles odeon-selftest
  odeon-status odeon-uts)

foreach(suite IN ITEMS examples failures service)
  add_test(NAME slurm.${suite} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cluster.sh"
    "${PROJECT_BINARY_DIR}" $<TARGET_FILE:test_slurm> --run_test=${suite})
  set_tests_properties(slurm.${suite} PROPERTIES LABELS slurm TIMEOUT 600 RUN_SERIAL ON)
endforeach()
