set(CMAKE_INSTALL_RPATH "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

# Optimising the tests' own code takes far longer than running it.
add_compile_options(${odeon_quick_compile})
# Tests that link the heat solver need this, and a precompiled header serves one set of options.
add_compile_options(-ffp-contract=off)

set(test_includes <boost/test/unit_test.hpp> <fmt/format.h> <filesystem> <fstream> <random> <ranges>
  <thread>)
odeon_add_precompiled(test HEADERS ${test_includes} LIBRARIES Boost::unit_test_framework fmt::fmt)
odeon_add_precompiled(caf_test HEADERS ${odeon_runtime_includes} ${test_includes}
  LIBRARIES Boost::unit_test_framework CAF::core fmt::fmt)
odeon_add_precompiled(probe HEADERS ${odeon_runtime_includes} <fmt/format.h>
  LIBRARIES CAF::core fmt::fmt)

add_library(odeon_test_main OBJECT support/main.cpp support/paths.cpp)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\";BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\"")
odeon_set_options(odeon_test_main)
target_include_directories(odeon_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(odeon_test_main PUBLIC Boost::unit_test_framework fmt::fmt)

add_library(odeon_test_process STATIC support/process.cpp)
odeon_set_options(odeon_test_process)
target_include_directories(odeon_test_process PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

# The mock takes the place of libfabric and of the steady clock, in fabric's own objects.
function(odeon_use_mock_provider target)
  target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests/fuzz/mock_provider.cpp")
  target_link_libraries(${target} PRIVATE $<TARGET_OBJECTS:odeon_fabric>)
  add_dependencies(${target} odeon_fabric)
  target_include_directories(${target}
    PRIVATE "${PROJECT_SOURCE_DIR}/fabric/include" "${PROJECT_SOURCE_DIR}/fabric/src")
  target_include_directories(${target} SYSTEM PRIVATE ${odeon_libfabric_INCLUDE_DIRS})
  target_link_options(${target} PRIVATE
    LINKER:--wrap=dlopen,--wrap=dlvsym,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
endfunction()

add_subdirectory(fabric)
add_subdirectory(qos)
add_subdirectory(personas)
add_subdirectory(actors)
add_subdirectory(runtime)
add_subdirectory(apps)
add_subdirectory(jobs)
add_subdirectory(faults)
add_subdirectory(io)
add_subdirectory(services)
add_subdirectory(scenarios)
add_subdirectory(operation)
add_subdirectory(tracing)
add_subdirectory(slurm)
add_subdirectory(fuzz)
add_subdirectory(verbs)
add_subdirectory(project)
