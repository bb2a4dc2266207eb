# The library odeon::scenario, and the program behind `odeon scenario`.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB modules CONFIGURE_DEPENDS lua/*.lua)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
set(entries "")
foreach(module IN LISTS modules)
  cmake_path(GET module STEM name)
  file(READ "${module}" source)
  string(APPEND entries "    {\"${name}\", R\"lua(${source})lua\"},\n")
endforeach()
configure_file(lua_modules.cpp.in lua_modules.cpp @ONLY)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/lua_modules.cpp")

odeon_add_layer(scenario
  "${embedded}"
  src/chronicle.cpp
  src/command_line.cpp
  src/director.cpp
  src/lua_state.cpp
  src/process.cpp
  src/rank/actor_verbs.cpp
  src/rank/agent.cpp
  src/rank/channel_verbs.cpp
  src/rank/file_verbs.cpp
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
  PRIVATE odeon::io fmt::fmt PkgConfig::lua pugixml::pugixml
    $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Two halves of like cost, and a change to a module rebuilds neither.
set_target_properties(odeon_scenario PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources odeon_scenario SOURCES)
list(FILTER sources INCLUDE REGEX "^src/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP director)
list(FILTER sources INCLUDE REGEX "^src/rank/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP rank)

add_executable(odeon-scenario main.cpp)
add_executable(odeon::runner ALIAS odeon-scenario)
odeon_set_options(odeon-scenario)
set_target_properties(odeon-scenario PROPERTIES EXPORT_NAME runner)
install(TARGETS odeon-scenario EXPORT odeon)
target_link_libraries(odeon-scenario PRIVATE odeon::scenario)
