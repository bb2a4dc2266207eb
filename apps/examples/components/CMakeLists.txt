add_library(odeon_edge_list STATIC edge_list.cpp)
odeon_set_options(odeon_edge_list)
target_include_directories(odeon_edge_list PUBLIC .)
target_link_libraries(odeon_edge_list PUBLIC odeon_example_input PRIVATE odeon::fabric fmt::fmt)

odeon_add_program(odeon-components forest.cpp main.cpp)
target_link_libraries(odeon-components PRIVATE odeon_edge_list odeon::odeon CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-components)
