include(add_fuzzer.cmake)

odeon_add_fuzzer(link SOURCES link.cpp LIBRARIES odeon::qos)

# These two sources of the runtime need none of the layers that take long to build.
set(runtime "${PROJECT_SOURCE_DIR}/runtime")
odeon_add_fuzzer(launch
  SOURCES launch.cpp "${runtime}/src/start/launch_protocol.cpp" "${runtime}/src/start/meeting.cpp"
  LIBRARIES odeon::fabric fmt::fmt)
target_include_directories(fuzz_launch PRIVATE "${runtime}/include" "${runtime}/src")
