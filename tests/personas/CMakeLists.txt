odeon_add_test(personas
  SOURCES future_test.cpp lane_test.cpp persona_test.cpp
  LIBRARIES odeon::odeon
  SUITES futures lanes personas tasks)
