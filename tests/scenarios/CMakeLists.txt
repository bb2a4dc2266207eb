# Every script runs over fixed seeds, and on real ranks unless it is listed here.

set(only_simulated actor_timers many_ranks split_brain)
set(seeds 30)
if(ODEON_SANITIZE)
  set(seeds 4)
endif()

# For a program of these tests.
function(set_scenario_options program)
  odeon_set_options(${program})
  odeon_use_precompiled(probe ${program})
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endfunction()

file(GLOB scripts CONFIGURE_DEPENDS *.lua)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  set(options SEEDS ${seeds} REAL)
  if(name IN_LIST only_simulated)
    set(options SEEDS 2)
  endif()
  odeon_add_scenario(scenario SCRIPTS "${script}" ${options})
endforeach()

odeon_add_scenario(own_scenario SOURCES own/cast.cpp LIBRARIES odeon_heat_solver
  SCRIPTS own/actors.lua own/heat.lua SEEDS ${seeds} REAL)
set_scenario_options(own_scenario)

list(FILTER scripts EXCLUDE REGEX many_ranks)
add_test(NAME scenario.a_thousand_seeds COMMAND odeon::runner ${scripts} --seeds 1000)
set_tests_properties(scenario.a_thousand_seeds PROPERTIES LABELS slow TIMEOUT 3600 RUN_SERIAL ON)

add_subdirectory(kv)
add_subdirectory(parallel)
add_subdirectory(runner)
