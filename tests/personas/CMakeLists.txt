odeon_add_test(personas WITH_CAF
  SOURCES completion_test.cpp future_test.cpp idling_test.cpp lane_test.cpp persona_test.cpp
  LIBRARIES odeon::odeon
  SUITES completions places futures lanes personas tasks yields)
