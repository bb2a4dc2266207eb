cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build")
project(counter CXX)

# If it is not found, pass -DCMAKE_PREFIX_PATH=PREFIX.
find_package(odeon 0.1 REQUIRED)

add_executable(counter main.cpp)
target_link_libraries(counter PRIVATE odeon::odeon)

enable_testing()
add_test(NAME counter COMMAND odeon::command run -n 2 $<TARGET_FILE:counter>)
set_tests_properties(counter PROPERTIES TIMEOUT 60)
if(TARGET odeon::scenario)
  odeon_add_scenario(scenarios SOURCES scenarios.cpp SCRIPTS lossy_network.lua)
endif()
