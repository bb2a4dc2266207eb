# What a build can switch on and off. A part is off if one that it needs is.

include(CMakeDependentOption)

option(ODEON_WITH_CAF "Build the layers above fabric and qos" ON)
cmake_dependent_option(ODEON_WITH_HDF5 "Build odeon::io" ON ODEON_WITH_CAF OFF)
cmake_dependent_option(ODEON_WITH_LUA "Build odeon::scenario" ON ODEON_WITH_CAF OFF)
cmake_dependent_option(ODEON_WITH_PMIX "Start under mpirun and srun" ON ODEON_WITH_CAF OFF)

option(ODEON_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(ODEON_BUILD_BENCHMARKS "Build odeon bench" ${PROJECT_IS_TOP_LEVEL}
  "ODEON_BUILD_EXAMPLES;ODEON_WITH_HDF5" OFF)
option(ODEON_BUILD_TESTS "Build Odeon's tests" OFF)
foreach(part WITH_CAF WITH_HDF5 WITH_LUA WITH_PMIX BUILD_EXAMPLES BUILD_BENCHMARKS)
  if(ODEON_BUILD_TESTS AND NOT ODEON_${part})
    message(FATAL_ERROR "ODEON_BUILD_TESTS needs ODEON_${part}")
  endif()
endforeach()

option(ODEON_STRICT "Turn warnings in Odeon's own code into errors" OFF)
set(ODEON_SANITIZE "" CACHE STRING "Sanitizers for a build with clang, such as address,undefined")
option(ODEON_FUZZ "Give all code the coverage counters that guide libFuzzer" OFF)
