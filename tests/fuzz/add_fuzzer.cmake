# How a fuzz target is declared. It is a program only in a build with clang and AddressSanitizer.
# Any other build has it as objects that nothing needs, which gives lint its compile commands.

add_custom_target(fuzzers)
# The targets' names, for ./dev fuzz.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/fuzzers.txt"
  CONTENT "$<JOIN:$<TARGET_PROPERTY:fuzzers,NAMES>,\n>\n")

add_library(odeon_fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
odeon_set_options(odeon_fuzz_entry)
target_include_directories(odeon_fuzz_entry PUBLIC "${PROJECT_SOURCE_DIR}/tests")

# odeon_add_fuzzer(NAME SOURCES ... LIBRARIES ... [RUNS count]): the target fuzz_NAME, whose sources
# define what target.hpp declares, and the test fuzz.NAME, which tries that many inputs.
function(odeon_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS" "SOURCES;LIBRARIES")
  if(NOT arg_RUNS)
    set(arg_RUNS 2000)
  endif()
  if(ODEON_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_executable(fuzz_${name} ${arg_SOURCES})
    set_target_properties(fuzz_${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    # Without ODEON_FUZZ the layers give no coverage, and libFuzzer would drop most seeds as alike.
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} "--seeds=seeds/${name}" -keep_seed=1 -seed=1
      -runs=${arg_RUNS} -max_len=4096 -timeout=60)
    set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT 120)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  endif()
  odeon_set_options(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE odeon_fuzz_entry ${arg_LIBRARIES})
  add_dependencies(fuzzers fuzz_${name})
  set_property(TARGET fuzzers APPEND PROPERTY NAMES ${name})
endfunction()
