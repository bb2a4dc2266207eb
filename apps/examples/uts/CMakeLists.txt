add_library(odeon_uts_tree INTERFACE)
target_include_directories(odeon_uts_tree INTERFACE .)
target_link_libraries(odeon_uts_tree INTERFACE PkgConfig::odeon_nettle)

add_library(odeon_uts_search STATIC search.cpp)
odeon_set_options(odeon_uts_search)
target_link_libraries(odeon_uts_search PUBLIC odeon_uts_tree odeon::odeon)

odeon_add_program(odeon-uts main.cpp)
target_link_libraries(odeon-uts PRIVATE odeon_uts_search CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-uts)
