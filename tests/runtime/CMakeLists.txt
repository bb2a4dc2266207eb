add_subdirectory(start)

odeon_add_test(runtime
  SOURCES bad_frames_test.cpp life_test.cpp memory_test.cpp rpc_test.cpp team_test.cpp
  LIBRARIES odeon::odeon
  SUITES bad_frames calls deadlocks dists endings global_memory quiescence simulation teams)
