odeon_add_layer(personas
  src/callback_lane.cpp
  src/context.cpp
  src/default_persona.cpp
  src/future_state.cpp
  src/guard.cpp
  src/home.cpp
  src/persona.cpp
  src/persona_actor.cpp
  src/persona_core.cpp
  src/recorder.cpp)
target_link_libraries(odeon_personas PUBLIC odeon::qos CAF::core PRIVATE fmt::fmt)
