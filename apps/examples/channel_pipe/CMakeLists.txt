odeon_add_program(odeon-channel-pipe main.cpp)
target_link_libraries(odeon-channel-pipe PRIVATE odeon::qos CLI11::CLI11)
