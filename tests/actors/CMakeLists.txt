odeon_add_test(actors WITH_CAF
  SOURCES codec_test.cpp flood_test.cpp in_actor_test.cpp lifetime_test.cpp messaging_test.cpp
    scheduling_test.cpp
  LIBRARIES odeon::odeon
  SUITES codec floods in_actor lifetimes messaging scheduling)
target_include_directories(test_actors PRIVATE "${PROJECT_SOURCE_DIR}/actors/src")
