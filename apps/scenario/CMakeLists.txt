# The library odeon::scenario, and the program behind `odeon scenario`.

odeon_add_layer(scenario
  src/chronicle.cpp
  src/command_line.cpp
  src/director.cpp
  src/lua_state.cpp
  src/process.cpp
  src/rank/actor_verbs.cpp
  src/rank/agent.cpp
  src/rank/channel_verbs.cpp
  src/rank/memory_verbs.cpp
  src/rank/messages.cpp
  src/rank/rank_end.cpp
  src/rank/resident.cpp
  src/rank/service_verbs.cpp
  src/rank/team_verbs.cpp
  src/report/chart.cpp
  src/report/junit.cpp
  src/report/text.cpp
  src/stage/real_rank.cpp
  src/stage/real_stage.cpp
  src/stage/simulated_stage.cpp
  src/trial.cpp)
target_link_libraries(odeon_scenario
  PUBLIC odeon::odeon
  PRIVATE fmt::fmt PkgConfig::odeon_lua pugixml::pugixml CLI11::CLI11 nlohmann_json::nlohmann_json)
odeon_add_pkg_config(odeon-scenario "Odeon's scenario runner" REQUIRES odeon LIBS -lodeon_scenario)

file(GLOB modules CONFIGURE_DEPENDS lua/*.lua)
odeon_embed(odeon_scenario lua_modules.cpp.in STEM ${modules})

target_compile_definitions(odeon_scenario PRIVATE ODEON_WITH_HDF5=$<BOOL:${ODEON_WITH_HDF5}>)
if(ODEON_WITH_HDF5)
  target_sources(odeon_scenario PRIVATE src/rank/file_verbs.cpp)
  target_link_libraries(odeon_scenario PRIVATE odeon::io)
endif()

# Two halves of like cost.
set_target_properties(odeon_scenario PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources odeon_scenario SOURCES)
list(FILTER sources INCLUDE REGEX "^src/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP director)
list(FILTER sources INCLUDE REGEX "^src/rank/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP rank)

add_executable(odeon-scenario main.cpp)
add_executable(odeon::runner ALIAS odeon-scenario)
odeon_set_program_options(odeon-scenario)
odeon_use_precompiled(program odeon-scenario)
set_target_properties(odeon-scenario PROPERTIES EXPORT_NAME runner)
odeon_export(odeon-scenario)
target_link_libraries(odeon-scenario PRIVATE odeon::scenario)
