odeon_add_test(services WITH_CAF
  SOURCES access_test.cpp clients_test.cpp limits_test.cpp reach_test.cpp relay_test.cpp
    supervisor_test.cpp unhandled_test.cpp
  LIBRARIES odeon::odeon
  SUITES client_access client_limits clients relays served_failures supervisors unreachable_ranks)
target_include_directories(test_services PRIVATE "${PROJECT_SOURCE_DIR}/actors/src")

# Two programs that share no source.
add_probe(service_probe probe.cpp)
target_include_directories(service_probe PRIVATE ..)
add_probe(client_probe client_probe.cpp)

odeon_add_test(serving
  SOURCES processes_test.cpp
  LIBRARIES odeon::qos odeon_test_process fmt::fmt
  SUITES service_churn service_keys service_processes
  TIMEOUT 600)
add_dependencies(test_serving odeon odeon-status service_probe client_probe)
