odeon_add_program(odeon-first first.cpp)
target_link_libraries(odeon-first PRIVATE odeon::odeon)
