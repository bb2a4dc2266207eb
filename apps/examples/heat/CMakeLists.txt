add_library(odeon_heat_solver STATIC files.cpp grid.cpp solver.cpp)
odeon_set_options(odeon_heat_solver)
target_include_directories(odeon_heat_solver PUBLIC .)
target_link_libraries(odeon_heat_solver PUBLIC odeon::io odeon::odeon)
# A fused multiply-add would change the field's last bits.
target_compile_options(odeon_heat_solver PUBLIC -ffp-contract=off)
# At -O2, g++ 12 does not vectorise the stencil.
set_source_files_properties(grid.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O3>)

odeon_add_program(odeon-heat main.cpp options.cpp)
target_link_libraries(odeon-heat PRIVATE odeon_heat_solver CLI11::CLI11 fmt::fmt)
