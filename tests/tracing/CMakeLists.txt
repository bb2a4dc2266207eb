# What real jobs tell of their time, and what their steady state costs.

add_probe(traced_probe traced_probe.cpp)
target_link_libraries(traced_probe PRIVATE odeon::io)
add_probe(allocation_probe allocation_probe.cpp)

odeon_add_test(tracing
  SOURCES allocation_test.cpp trace_test.cpp
  LIBRARIES odeon_test_process nlohmann_json::nlohmann_json
  SUITES allocations shifted_clocks stats traces)
add_dependencies(test_tracing odeon allocation_probe traced_probe)
if(ODEON_SANITIZE)
  target_compile_definitions(allocation_probe PRIVATE SANITIZED)
  target_compile_definitions(test_tracing PRIVATE SANITIZED)
endif()
