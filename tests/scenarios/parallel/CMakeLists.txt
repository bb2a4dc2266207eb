set(parallel_scripts
  cancellation.lua migration.lua quiescence.lua restart.lua stealing.lua stealing_kill.lua)
odeon_add_scenario(parallel_scenario SOURCES cast.cpp
  LIBRARIES odeon_particles_model odeon_test_wanderers odeon_uts_search
  SCRIPTS ${parallel_scripts} SEEDS ${seeds} REAL)
set_scenario_options(parallel_scenario)

add_test(NAME parallel_scenario.a_thousand_seeds
  COMMAND parallel_scenario ${parallel_scripts} --seeds 1000
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(parallel_scenario.a_thousand_seeds PROPERTIES
  LABELS slow TIMEOUT 3600 RUN_SERIAL ON)
