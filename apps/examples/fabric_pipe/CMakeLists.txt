odeon_add_program(odeon-fabric-pipe main.cpp)
target_link_libraries(odeon-fabric-pipe PRIVATE odeon::fabric CLI11::CLI11)
