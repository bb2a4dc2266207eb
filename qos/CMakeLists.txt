odeon_add_layer(qos
  src/ack/ack_component.cpp
  src/ack/ack_receiver.cpp
  src/ack/ack_repair.cpp
  src/ack/ack_sender.cpp
  src/ack/flight.cpp
  src/admission.cpp
  src/attributes.cpp
  src/channel_driver.cpp
  src/channels/channel.cpp
  src/channels/channel_messages.cpp
  src/channels/channel_set.cpp
  src/channels/conduit.cpp
  src/channels/control.cpp
  src/channels/rota.cpp
  src/channels/send_queue.cpp
  src/credit.cpp
  src/handshake.cpp
  src/link.cpp
  src/liveness.cpp
  src/noop/noop_component.cpp
  src/pieces/cutter.cpp
  src/pieces/joiner.cpp
  src/purport.cpp
  src/registry.cpp)
target_link_libraries(odeon_qos PUBLIC odeon::fabric PRIVATE PkgConfig::odeon_libsodium fmt::fmt)
odeon_add_pkg_config(odeon-qos "Odeon's channels" REQUIRES odeon-fabric LIBS -lodeon_qos)
