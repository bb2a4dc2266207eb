find_package(CLI11 REQUIRED)

add_library(odeon_launcher STATIC
  children.cpp keeper.cpp program.cpp roster.cpp run.cpp signals.cpp verdict.cpp)
odeon_set_options(odeon_launcher)
target_include_directories(odeon_launcher INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(odeon_launcher PUBLIC odeon::runtime fmt::fmt)

odeon_add_program(odeon info.cpp main.cpp)
target_compile_definitions(odeon PRIVATE ODEON_VERSION="${PROJECT_VERSION}")
target_link_libraries(odeon PRIVATE odeon_launcher CLI11::CLI11)
