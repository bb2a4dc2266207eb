odeon_add_layer(personas
  src/execution/context.cpp
  src/execution/executor.cpp
  src/execution/idling.cpp
  src/futures/future_state.cpp
  src/futures/guard.cpp
  src/personas/callback_lane.cpp
  src/personas/default_persona.cpp
  src/personas/persona.cpp
  src/personas/persona_core.cpp
  src/timers/timers.cpp)
target_link_libraries(odeon_personas PUBLIC odeon::qos CAF::core PRIVATE fmt::fmt)
# CAF's `spawn` is a template, which with this switch shows the runtime each actor before it starts.
target_compile_definitions(odeon_personas PUBLIC CAF_ENABLE_ACTOR_PROFILER)

# CAF has no pkg-config file.
cmake_path(GET CAF_core_LIBRARY PARENT_PATH caf_folder)
if(NOT caf_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  set(caf_flags "-L${caf_folder} -Wl,-rpath,${caf_folder} ")
endif()
odeon_add_pkg_config(odeon-personas "Odeon's personas and futures" REQUIRES odeon-qos
  CFLAGS "-I${CAF_INCLUDE_DIR} -DCAF_ENABLE_ACTOR_PROFILER"
  LIBS "-lodeon_personas ${caf_flags}-lcaf_core")
