odeon_add_test(kmer
  SOURCES components_test.cpp kmer_parts_test.cpp kmer_test.cpp sequences.cpp
  LIBRARIES odeon_kmer_parts odeon_bench_harness odeon_test_process
  SUITES components reader extraction table
    like_jellyfish memory refusals genome_under_odeon_run genome_under_mpirun
  TIMEOUT 300)
add_dependencies(test_kmer odeon odeon-components odeon-kmer)

odeon_add_test(heat WITH_CAF
  SOURCES heat_test.cpp
  LIBRARIES odeon_heat_solver odeon_test_process fmt::fmt
  SUITES simulated heat_files on_shm on_tcp refusals
  SLOW_SUITES every_job_on_tcp)
add_dependencies(test_heat odeon odeon-heat)

odeon_add_test(bench
  SOURCES bench_test.cpp
  LIBRARIES odeon_bench_harness odeon_bench_side odeon_test_process nlohmann_json::nlohmann_json
  SUITES arithmetic reports processes command_line lossy_row
  SLOW_SUITES whole_run
  TIMEOUT 300)
add_dependencies(test_bench odeon odeon-bench)
set_tests_properties(bench.whole_run PROPERTIES TIMEOUT 1500)

odeon_add_test(examples WITH_CAF
  SOURCES cg_test.cpp parallel_examples_test.cpp
  LIBRARIES odeon_cg_files odeon_test_process odeon_uts_search
  SUITES cg_files cg_solves drifting_cloud uts
  SLOW_SUITES large_trees
  TIMEOUT 300)
add_dependencies(test_examples odeon odeon-cg odeon-particles odeon-uts)

odeon_add_test(kv WITH_CAF
  SOURCES kv_parts_test.cpp kv_test.cpp
  LIBRARIES odeon_kv odeon_test_process
  SUITES kv_parts commands kills library namespaced
  TIMEOUT 300)
add_dependencies(test_kv odeon odeon-kv)
