odeon_add_layer(qos src/credit.cpp src/handshake.cpp src/link.cpp)
target_link_libraries(odeon_qos PUBLIC odeon::fabric PRIVATE PkgConfig::libsodium fmt::fmt)
