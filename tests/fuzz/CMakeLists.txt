include(add_fuzzer.cmake)

odeon_add_fuzzer(link SOURCES link.cpp LIBRARIES odeon::qos)
