# What an operator uses: the checks of a host and a cluster, signals, metrics and status.

add_probe(operation_probe probe.cpp)

odeon_add_test(operation
  SOURCES metrics_test.cpp rdma_test.cpp selftest_test.cpp status_test.cpp stopping_test.cpp
    "${PROJECT_SOURCE_DIR}/apps/odeon/selftest/schedule.cpp"
  LIBRARIES odeon_launcher odeon::runtime odeon_test_process civetweb::civetweb
    nlohmann_json::nlohmann_json
  SUITES keygen logs metrics rdma_troubles readiness selftest_on_one_host selftest_on_two_hosts
    sigterm status
  TIMEOUT 300)
add_dependencies(test_operation odeon odeon-selftest odeon-status operation_probe)
