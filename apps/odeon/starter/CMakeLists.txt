cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build")
include(choose_compiler.cmake)
project(counter CXX)

# If it is not found, pass -DCMAKE_PREFIX_PATH=PREFIX.
find_package(odeon 0.1 REQUIRED)

add_executable(counter main.cpp)
target_link_libraries(counter PRIVATE odeon::odeon)
# Odeon and CAF are then parsed once, and not at each edit of each source.
target_precompile_headers(counter PRIVATE <odeon/odeon.hpp>)

enable_testing()
add_test(NAME counter COMMAND odeon::command run -n 2 $<TARGET_FILE:counter>)
set_tests_properties(counter PROPERTIES TIMEOUT 60)
if(TARGET odeon::scenario)
  odeon_add_scenario(scenarios SOURCES scenarios.cpp SCRIPTS lossy_network.lua)
  target_precompile_headers(scenarios PRIVATE <odeon/scenario.hpp>)
endif()
