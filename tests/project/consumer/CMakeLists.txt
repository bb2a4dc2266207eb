# A user's project, which install_test.cmake builds outside the tree.

cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

find_package(odeon 0.1 REQUIRED)

foreach(layer fabric qos personas actors runtime io scenario)
  if(NOT TARGET odeon::${layer})
    message(FATAL_ERROR "the package has no odeon::${layer}")
  endif()
endforeach()

add_executable(first first.cpp)
target_link_libraries(first PRIVATE odeon::odeon)

enable_testing()
odeon_add_scenario(bank SOURCES bank.cpp SCRIPTS deposit.lua SEEDS 20)
target_compile_definitions(bank PRIVATE FIXED)
odeon_add_scenario(plain SCRIPTS file_lossy.lua SEEDS 2 REAL)
