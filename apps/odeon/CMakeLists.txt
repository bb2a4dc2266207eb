add_library(odeon_launcher STATIC
  children.cpp keeper.cpp program.cpp rdma_check.cpp roster.cpp run.cpp signals.cpp exit_cause.cpp)
odeon_set_options(odeon_launcher)
target_include_directories(odeon_launcher PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}"
  "$<TARGET_PROPERTY:odeon_runtime,INTERFACE_INCLUDE_DIRECTORIES>")
target_link_libraries(odeon_launcher PUBLIC fmt::fmt)

# The command takes the few objects that it needs from here. To load the layers, with CAF, PMIx and
# HDF5, would slow the start of every job.
add_library(odeon_command_parts STATIC $<TARGET_OBJECTS:odeon_fabric> $<TARGET_OBJECTS:odeon_qos>
  $<TARGET_OBJECTS:odeon_runtime_basics>)
set_target_properties(odeon_command_parts PROPERTIES LINKER_LANGUAGE CXX UNITY_BUILD OFF)
target_link_libraries(odeon_command_parts INTERFACE fmt::fmt spdlog::spdlog PkgConfig::odeon_hwloc
  PkgConfig::odeon_libsodium tomlplusplus::tomlplusplus Threads::Threads ZLIB::ZLIB
  odeon_finds_libfabric ${CMAKE_DL_LIBS})

add_executable(odeon info.cpp keygen.cpp main.cpp new_project.cpp)
add_executable(odeon::command ALIAS odeon)
odeon_set_program_options(odeon)
set_target_properties(odeon PROPERTIES EXPORT_NAME command)
odeon_export(odeon)
target_include_directories(odeon PRIVATE .)
target_link_libraries(odeon PRIVATE odeon_launcher odeon_command_parts CLI11::CLI11)
target_link_options(odeon PRIVATE LINKER:--as-needed)

file(GLOB starter CONFIGURE_DEPENDS starter/*)
odeon_embed(odeon starter_files.cpp.in FILENAME ${starter})

odeon_add_program(odeon-selftest selftest/main.cpp selftest/pair_check.cpp selftest/schedule.cpp)
target_link_libraries(odeon-selftest PRIVATE odeon::odeon CLI11::CLI11 fmt::fmt)

foreach(program odeon odeon-selftest)
  target_compile_definitions(${program} PRIVATE ODEON_WITH_HDF5=$<BOOL:${ODEON_WITH_HDF5}>)
endforeach()
if(ODEON_WITH_HDF5)
  target_sources(odeon_command_parts PRIVATE $<TARGET_OBJECTS:odeon_io>)
  target_include_directories(odeon PRIVATE "${PROJECT_SOURCE_DIR}/io/include")
  target_sources(odeon PRIVATE recover.cpp)
  target_sources(odeon-selftest PRIVATE selftest/file_check.cpp)
  target_link_libraries(odeon-selftest PRIVATE odeon::io)
endif()

odeon_add_program(odeon-status status/main.cpp status/report.cpp)
target_link_libraries(odeon-status
  PRIVATE odeon::odeon CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

odeon_use_precompiled(program odeon-selftest odeon-status)
