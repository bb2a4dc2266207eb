odeon_add_program(odeon-first first.cpp)
target_link_libraries(odeon-first PRIVATE odeon::odeon)
odeon_add_help(odeon-first "The README's program. Its status is 0 if the ranks' sum is right.")
odeon_use_precompiled(program odeon-first)
