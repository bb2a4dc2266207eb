add_library(odeon_particles_model STATIC cell.cpp cloud.cpp)
odeon_set_options(odeon_particles_model)
target_include_directories(odeon_particles_model PUBLIC .)
target_link_libraries(odeon_particles_model PUBLIC odeon::io odeon::odeon PRIVATE fmt::fmt)
# A fused multiply-add would change the last bits.
target_compile_options(odeon_particles_model PRIVATE -ffp-contract=off)

odeon_add_program(odeon-particles main.cpp)
target_link_libraries(odeon-particles PRIVATE odeon_particles_model CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-particles)
