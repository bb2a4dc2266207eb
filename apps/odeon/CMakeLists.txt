find_package(CLI11 REQUIRED)

odeon_add_program(odeon
  children.cpp info.cpp keeper.cpp main.cpp program.cpp roster.cpp run.cpp signals.cpp verdict.cpp)
target_compile_definitions(odeon PRIVATE ODEON_VERSION="${PROJECT_VERSION}")
target_link_libraries(odeon PRIVATE odeon::runtime CLI11::CLI11 fmt::fmt)
