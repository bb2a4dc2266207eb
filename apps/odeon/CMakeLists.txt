find_package(CLI11 REQUIRED)

add_library(odeon_launcher STATIC
  children.cpp keeper.cpp program.cpp rdma_check.cpp roster.cpp run.cpp signals.cpp verdict.cpp)
odeon_set_options(odeon_launcher)
target_include_directories(odeon_launcher INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(odeon_launcher PUBLIC odeon::runtime fmt::fmt)

odeon_add_program(odeon info.cpp keygen.cpp main.cpp recover.cpp)
target_compile_definitions(odeon PRIVATE ODEON_VERSION="${PROJECT_VERSION}")
target_link_libraries(odeon PRIVATE odeon_launcher odeon::io CLI11::CLI11)
# Recovery needs no HDF5, which would slow the start of every job.
target_link_options(odeon PRIVATE LINKER:--as-needed)

odeon_add_program(odeon-selftest
  selftest/file_check.cpp selftest/main.cpp selftest/pair_check.cpp selftest/schedule.cpp)
target_link_libraries(odeon-selftest PRIVATE odeon::io odeon::odeon CLI11::CLI11 fmt::fmt)

find_package(nlohmann_json REQUIRED)
odeon_add_program(odeon-status status/main.cpp status/report.cpp)
target_link_libraries(odeon-status
  PRIVATE odeon::odeon CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs/deploy/" DESTINATION "${CMAKE_INSTALL_DATADIR}/odeon")
