find_package(CLI11 REQUIRED)

add_library(odeon_launcher STATIC
  children.cpp keeper.cpp program.cpp roster.cpp run.cpp signals.cpp verdict.cpp)
odeon_set_options(odeon_launcher)
target_include_directories(odeon_launcher INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(odeon_launcher PUBLIC odeon::runtime fmt::fmt)

odeon_add_program(odeon info.cpp main.cpp recover.cpp)
target_compile_definitions(odeon PRIVATE ODEON_VERSION="${PROJECT_VERSION}")
target_link_libraries(odeon PRIVATE odeon_launcher odeon::io CLI11::CLI11)
# Recovery needs no HDF5, which would slow the start of every job.
target_link_options(odeon PRIVATE LINKER:--as-needed)
