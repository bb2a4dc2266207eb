# All that calls HDF5 is in a library of its own, so that a program can link another HDF5,
# such as the parallel one.
odeon_add_library(hdf5
  src/hdf5/catalog.cpp
  src/hdf5/driver.cpp
  src/hdf5/isolation.cpp
  src/hdf5/library.cpp
  src/hdf5/objects.cpp
  src/hdf5/stored_dataset.cpp
  src/hdf5/survey_layout.cpp
  src/hdf5/text_heap.cpp)
set_target_properties(odeon_hdf5 PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(odeon_hdf5 PRIVATE include src ../fabric/include)
target_link_libraries(odeon_hdf5 PRIVATE PkgConfig::odeon_hdf5 ${CMAKE_DL_LIBS})
target_compile_definitions(odeon_hdf5 PRIVATE H5_USE_110_API)

odeon_add_layer(io
  src/agent/agent.cpp
  src/agent/joint_call.cpp
  src/agent/loans.cpp
  src/agent/names.cpp
  src/agent/opening.cpp
  src/agent/round.cpp
  src/api/blob_core.cpp
  src/api/call_watch.cpp
  src/api/file_core.cpp
  src/checkpoint/checkpoint.cpp
  src/checkpoint/obligation.cpp
  src/checkpoint/pieces.cpp
  src/checkpoint/stored_fields.cpp
  src/checkpoint/stored_part.cpp
  src/file/batch.cpp
  src/file/file_state.cpp
  src/file/landing.cpp
  src/file/limits.cpp
  src/move/aggregator.cpp
  src/move/contributor.cpp
  src/move/direct.cpp
  src/move/mover.cpp
  src/move/planning.cpp
  src/move/relay.cpp
  src/move/window.cpp
  src/move/window_reader.cpp
  src/move/window_writer.cpp
  src/select/convert.cpp
  src/select/fragments.cpp
  src/select/geometry.cpp
  src/select/packing.cpp
  src/select/request_list.cpp
  src/select/selection.cpp
  src/select/superseded.cpp
  src/site/file_channels.cpp
  src/site/forwarder.cpp
  src/site/metadata_exchange.cpp
  src/site/metadata_owner.cpp
  src/site/site.cpp
  src/site/staging_buffer.cpp
  src/storage/file_system.cpp
  src/storage/files.cpp
  src/storage/gated_storage.cpp
  src/storage/inheritance.cpp
  src/storage/journal.cpp
  src/storage/journaled_file.cpp)
# The storage is an object of its own, so that a program that only recovers files links no HDF5.
set_target_properties(odeon_io PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(group IN ITEMS "agent|api" checkpoint "move|site" "file|select" storage)
  get_target_property(sources odeon_io SOURCES)
  list(FILTER sources INCLUDE REGEX "^src/(${group})/")
  string(MAKE_C_IDENTIFIER "${group}" name)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
endforeach()
target_link_libraries(odeon_io PUBLIC odeon::runtime PRIVATE fmt::fmt odeon_hdf5 ZLIB::ZLIB)
odeon_add_pkg_config(odeon-io "Odeon's HDF5 files" REQUIRES odeon LIBS -lodeon_io)
