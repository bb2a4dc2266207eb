odeon_add_test(actors WITH_CAF
  SOURCES codec_test.cpp flood_test.cpp in_actor_test.cpp lifetime_test.cpp messaging_test.cpp
  LIBRARIES odeon::odeon
  SUITES codec floods in_actor lifetimes messaging)
