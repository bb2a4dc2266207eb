odeon_add_layer(fabric src/buffer.cpp src/error.cpp)
target_link_libraries(odeon_fabric PUBLIC Threads::Threads PRIVATE fmt::fmt)
