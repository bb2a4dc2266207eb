odeon_add_layer(qos
  src/ack/ack_receiver.cpp
  src/ack/ack_repair.cpp
  src/ack/ack_sender.cpp
  src/ack/flight.cpp
  src/credit.cpp
  src/handshake.cpp
  src/link.cpp
  src/pieces/cutter.cpp
  src/pieces/joiner.cpp)
target_link_libraries(odeon_qos PUBLIC odeon::fabric PRIVATE PkgConfig::libsodium fmt::fmt)
