add_subdirectory(start)

odeon_add_test(runtime
  SOURCES life_test.cpp rpc_test.cpp team_test.cpp
  LIBRARIES odeon::odeon
  SUITES calls deadlocks dists endings quiescence simulation teams)
