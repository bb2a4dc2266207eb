cmake_minimum_required(VERSION 3.25)
project(odeon VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "An actor runtime for HPC")

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")
include(OdeonDependencies)
include(OdeonScenario)
include(OdeonTargets)

add_subdirectory(fabric)
add_subdirectory(qos)
add_subdirectory(personas)
add_subdirectory(actors)
add_subdirectory(runtime)
add_subdirectory(io)
add_subdirectory(apps)

include(OdeonPackage)

if(ODEON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
