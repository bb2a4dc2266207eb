odeon_add_test(start
  SOURCES launch_protocol_test.cpp locality_test.cpp meeting_test.cpp placement_test.cpp
    process_test.cpp settings_test.cpp
  LIBRARIES odeon::runtime odeon_test_process fmt::fmt
  SUITES nics launch_protocol local_memory meeting placement settings this_process)
target_include_directories(test_start PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")
