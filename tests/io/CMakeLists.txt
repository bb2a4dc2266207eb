# HDF5 files, in simulated jobs and as real processes. h5py checks what Odeon writes.

add_library(odeon_test_io STATIC history.cpp patterns.cpp)
odeon_set_options(odeon_test_io)
target_include_directories(odeon_test_io PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(odeon_test_io PUBLIC odeon::io odeon::odeon fmt::fmt ZLIB::ZLIB)
odeon_use_precompiled(probe odeon_test_io)

add_probe(io_probe probe.cpp)
target_link_libraries(io_probe PRIVATE odeon_test_io ${CMAKE_DL_LIBS})

add_probe(hdf5_probe hdf5_probe.cpp)
target_include_directories(hdf5_probe PRIVATE ..)
target_link_libraries(hdf5_probe PRIVATE odeon::io PkgConfig::odeon_hdf5)

add_library(io_stand_ins MODULE stand_ins.cpp)
odeon_set_options(io_stand_ins)

# The guest sees the build folder, and not this one.
foreach(script describe.py make_checkpoint.py make_samples.py)
  configure_file(${script} ${script} COPYONLY)
endforeach()

odeon_add_test(io WITH_CAF
  SOURCES foreign_test.cpp forwarding_test.cpp model_test.cpp patterns_test.cpp refusals_test.cpp
    surroundings_test.cpp unclosed_test.cpp
  LIBRARIES odeon_test_io odeon_test_process
  SUITES file_forwarding file_links file_surroundings foreign_files io_model io_refusals
    patterns_on_a_lossy_network patterns_on_processes simulated_patterns unclosed_files
  SLOW_SUITES huge_writes many_patterns
  TIMEOUT 300)
odeon_add_test(recovery WITH_CAF
  SOURCES checkpoint_test.cpp fields_test.cpp journal_test.cpp power_cut_test.cpp released_test.cpp
    sweeps_test.cpp
  LIBRARIES odeon_test_io odeon_test_process
  SUITES checkpoint_fields checkpoints failed_writes full_disks journals killed_writers power_cuts
    released_files
  TIMEOUT 300)
foreach(test test_io test_recovery)
  target_include_directories(${test} PRIVATE "${PROJECT_SOURCE_DIR}/io/src")
  add_dependencies(${test} odeon io_probe io_stand_ins)
endforeach()
add_dependencies(test_io hdf5_probe)
set_tests_properties(recovery.checkpoints PROPERTIES ENVIRONMENT
  "LSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/cmake/sanitizers/damaged_files.txt':print_suppressions=0")
