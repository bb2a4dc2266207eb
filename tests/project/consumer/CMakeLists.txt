# A user's project, which install_test.cmake builds outside the tree.

cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

find_package(odeon 0.1 REQUIRED)

foreach(layer fabric qos personas actors runtime io)
  if(NOT TARGET odeon::${layer})
    message(FATAL_ERROR "the package has no odeon::${layer}")
  endif()
endforeach()

add_executable(first first.cpp)
target_link_libraries(first PRIVATE odeon::odeon)
