set(kv_kills kill_one.lua kill_in_turn.lua kill_in_restore.lua kill_two.lua)
odeon_add_scenario(kv_scenario SOURCES cast.cpp LIBRARIES odeon_kv
  SCRIPTS ${kv_kills} large_values.lua SEEDS ${seeds} REAL)
set_scenario_options(kv_scenario)

# Real ranks are all on one host.
set(kv_hosts kill_host.lua split_both_copies.lua split_network.lua)
add_test(NAME kv_scenario.several_hosts COMMAND kv_scenario ${kv_hosts} --seeds ${seeds}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(kv_scenario.several_hosts PROPERTIES TIMEOUT 300)

add_test(NAME kv_scenario.a_thousand_seeds COMMAND kv_scenario ${kv_kills} ${kv_hosts} --seeds 1000
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(kv_scenario.a_thousand_seeds PROPERTIES LABELS slow TIMEOUT 3600 RUN_SERIAL ON)
