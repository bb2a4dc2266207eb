find_package(Boost REQUIRED COMPONENTS unit_test_framework)

add_library(odeon_test_main OBJECT support/main.cpp)
odeon_set_options(odeon_test_main)
target_include_directories(odeon_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(odeon_test_main PUBLIC Boost::unit_test_framework)

add_library(odeon_test_process STATIC support/process.cpp)
odeon_set_options(odeon_test_process)
target_include_directories(odeon_test_process PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

add_subdirectory(fabric)
add_subdirectory(runtime)
add_subdirectory(apps)
add_subdirectory(jobs)
add_subdirectory(project)
