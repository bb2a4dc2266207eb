# The command itself, the tutorial, and the same control from C++.

set(bank "${PROJECT_SOURCE_DIR}/apps/examples/bank")
odeon_add_scenario(bank_fixed SOURCES "${bank}/bank.cpp" SCRIPTS "${bank}/deposit.lua"
  SEEDS ${seeds} REAL)
target_compile_definitions(bank_fixed PRIVATE FIXED)
add_executable(bank "${bank}/bank.cpp")
target_link_libraries(bank PRIVATE odeon::scenario)
set_scenario_options(bank)
set_scenario_options(bank_fixed)

odeon_add_test(runner WITH_CAF
  SOURCES cluster_test.cpp failures_test.cpp seeds_test.cpp
  LIBRARIES odeon::odeon odeon_test_process fmt::fmt pugixml::pugixml
  SUITES controlled_clusters mistakes script_failures script_reports script_seeds tutorial
  SLOW_SUITES many_script_seeds
  TIMEOUT 300)
add_dependencies(test_runner odeon odeon-scenario own_scenario bank)
