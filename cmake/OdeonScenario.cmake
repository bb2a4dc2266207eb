# odeon_add_scenario(NAME SCRIPTS ... [SOURCES ...] [LIBRARIES ...] [SEEDS count] [REAL]):
# the CTest test NAME.SCRIPT for each script, which tries that many seeds, or 100. With REAL,
# NAME.SCRIPT.real also runs it on real ranks.
#
# SOURCES become the program NAME, whose main calls odeon::scenario::run. Without any, the scripts
# have only actors in Lua.
function(odeon_add_scenario name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REAL" "SEEDS" "SCRIPTS;SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SCRIPTS)
    message(FATAL_ERROR "odeon_add_scenario(${name} ${arg_UNPARSED_ARGUMENTS}): it takes SCRIPTS, "
      "and then SOURCES, LIBRARIES, SEEDS and REAL")
  endif()
  if(NOT DEFINED arg_SEEDS)
    set(arg_SEEDS 100)
  endif()
  set(runner odeon::runner)
  if(arg_SOURCES)
    set(runner ${name})
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE odeon::scenario ${arg_LIBRARIES})
  endif()
  foreach(script IN LISTS arg_SCRIPTS)
    cmake_path(GET script STEM stem)
    cmake_path(ABSOLUTE_PATH script)
    add_test(NAME ${name}.${stem} COMMAND ${runner} "${script}" --seeds ${arg_SEEDS} --shrink)
    set_tests_properties(${name}.${stem} PROPERTIES TIMEOUT 900)
    if(arg_REAL)
      add_test(NAME ${name}.${stem}.real COMMAND ${runner} "${script}" --real)
      set_tests_properties(${name}.${stem}.real PROPERTIES TIMEOUT 120)
    endif()
  endforeach()
endfunction()
