# odeon-bench, and the programs that it runs for each side of a row.

set(ODEON_GENOME "/usr/share/doc/bowtie/examples/genomes/NC_008253.fna.gz"
  CACHE FILEPATH "The genome of E. coli 536, for benchmarks and tests")

# From the folder of odeon-bench, in the build as in an installation.
set(sides_folder "../libexec/odeon")

add_library(odeon_bench_harness STATIC
  harness/compare.cpp
  harness/files.cpp
  harness/footprint.cpp
  harness/genome.cpp
  harness/growth.cpp
  harness/mpi_settings.cpp
  harness/process.cpp
  harness/programs.cpp
  harness/report.cpp
  harness/rows.cpp
  harness/studies.cpp
  harness/sweeps.cpp
  harness/two_cores.cpp)
odeon_set_program_options(odeon_bench_harness)
target_include_directories(odeon_bench_harness PUBLIC harness)
target_compile_definitions(odeon_bench_harness
  PUBLIC ODEON_GENOME="${ODEON_GENOME}"
  PRIVATE ODEON_BENCH_SIDES="${sides_folder}")
target_link_libraries(odeon_bench_harness
  PUBLIC fmt::fmt odeon_bench_side
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::odeon_hwloc)

odeon_add_program(odeon-bench main.cpp)
target_link_libraries(odeon-bench PRIVATE odeon_bench_harness CLI11::CLI11)
target_include_directories(odeon-bench PRIVATE "${PROJECT_SOURCE_DIR}/fabric/include")
add_dependencies(odeon-bench odeon odeon-heat odeon-kmer odeon-kv odeon-particles odeon-uts)

add_library(odeon_bench_side STATIC sides/collective_cases.cpp sides/collective_trial.cpp
  sides/process_pair.cpp sides/server_process.cpp sides/side.cpp)
odeon_set_program_options(odeon_bench_side)
# At -O2, g++ 12 does not vectorise a loop of unknown length.
set(vectorised $<$<CONFIG:Release,RelWithDebInfo>:-O3>)
target_compile_options(odeon_bench_side PRIVATE ${vectorised})
target_include_directories(odeon_bench_side PUBLIC sides)
target_link_libraries(odeon_bench_side PRIVATE fmt::fmt)

add_library(odeon_bench_actors STATIC sides/actor_crowds.cpp sides/plain_actors.cpp)
odeon_set_program_options(odeon_bench_actors)
target_link_libraries(odeon_bench_actors PUBLIC CAF::core)

add_library(odeon_bench_loops STATIC sides/runtime_threads.cpp)
odeon_set_program_options(odeon_bench_loops)
target_compile_options(odeon_bench_loops PRIVATE ${vectorised})
target_link_libraries(odeon_bench_loops PRIVATE odeon_bench_side odeon::odeon)

# odeon_add_bench_side(NAME [OF_MPI | OF_TBB] SOURCES ... LIBRARIES ...): the program
# odeon-bench-NAME. The package leaves out those of MPI and oneTBB, so that it needs neither.
function(odeon_add_bench_side name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OF_MPI;OF_TBB" "" "SOURCES;LIBRARIES")
  set(side odeon-bench-${name})
  add_executable(${side} ${arg_SOURCES})
  odeon_set_program_options(${side})
  target_link_libraries(${side} PRIVATE odeon_bench_side ${arg_LIBRARIES})
  cmake_path(SET built NORMALIZE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${sides_folder}")
  cmake_path(SET installed NORMALIZE "${CMAKE_INSTALL_BINDIR}/${sides_folder}")
  set_target_properties(${side} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${built}"
    INSTALL_RPATH "$ORIGIN/../../${CMAKE_INSTALL_LIBDIR}")
  odeon_add_help(${side} "One side of a benchmark, which odeon bench runs." TAKES_ARGUMENTS)
  set(component Unspecified)
  if(arg_OF_MPI)
    target_compile_definitions(${side} PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
    set(component mpi_baselines)
  elseif(arg_OF_TBB)
    set(component tbb_baselines)
  endif()
  install(TARGETS ${side} DESTINATION "${installed}" COMPONENT ${component})
  add_dependencies(odeon-bench ${side})
endfunction()

odeon_add_bench_side(fabric SOURCES sides/fabric.cpp LIBRARIES odeon::fabric)
odeon_add_bench_side(runtime
  SOURCES sides/runtime.cpp sides/runtime_cg.cpp sides/runtime_channels.cpp
    sides/runtime_collectives.cpp sides/runtime_footprint.cpp sides/runtime_messages.cpp
    sides/runtime_personas.cpp sides/runtime_scatter.cpp sides/runtime_tails.cpp
    sides/runtime_tasks.cpp
  LIBRARIES odeon_bench_actors odeon_bench_loops odeon_cg_solver odeon_uts_search odeon::odeon)
odeon_add_bench_side(serial SOURCES sides/serial.cpp LIBRARIES odeon_uts_tree)
odeon_add_bench_side(io SOURCES sides/io.cpp LIBRARIES odeon::io odeon::odeon)
odeon_add_bench_side(scale SOURCES sides/scale.cpp LIBRARIES odeon::io odeon::odeon)
target_include_directories(odeon-bench-scale PRIVATE harness)
odeon_add_bench_side(kv SOURCES sides/kv.cpp LIBRARIES odeon_kv)
odeon_use_precompiled(program odeon-bench-io odeon-bench-kv odeon-bench-runtime odeon-bench-scale)
odeon_add_bench_side(redis SOURCES sides/redis.cpp)
odeon_add_bench_side(memcpy SOURCES sides/memcpy.cpp)
odeon_add_bench_side(libfabric SOURCES sides/libfabric.cpp LIBRARIES PkgConfig::odeon_libfabric)

if(TARGET CAF::io)
  odeon_add_bench_side(caf SOURCES sides/caf.cpp LIBRARIES odeon_bench_actors CAF::io)
endif()

find_package(TBB QUIET)
find_package(OpenMP QUIET COMPONENTS CXX)
if(TBB_FOUND AND OpenMP_CXX_FOUND)
  odeon_add_bench_side(threads OF_TBB SOURCES sides/threads.cpp
    LIBRARIES OpenMP::OpenMP_CXX TBB::tbb)
  target_compile_options(odeon-bench-threads PRIVATE ${vectorised})
endif()

set(mpi_sources sides/mpi.cpp sides/mpi_cg.cpp sides/mpi_collectives.cpp sides/mpi_scatter.cpp)
pkg_check_modules(openmpi QUIET IMPORTED_TARGET ompi-c)
if(openmpi_FOUND)
  odeon_add_bench_side(mpi OF_MPI SOURCES ${mpi_sources}
    LIBRARIES odeon_cg_kernels PkgConfig::openmpi)
endif()
pkg_check_modules(mpich QUIET IMPORTED_TARGET mpich)
if(mpich_FOUND)
  odeon_add_bench_side(mpich OF_MPI SOURCES ${mpi_sources}
    LIBRARIES odeon_cg_kernels PkgConfig::mpich)
endif()

# Debian's does not link among the libraries that a prefix with an HDF5 of its own brings.
pkg_check_modules(parallel_hdf5 QUIET IMPORTED_TARGET hdf5-openmpi)
if(parallel_hdf5_FOUND AND NOT own_hdf5)
  odeon_add_bench_side(hdf5 OF_MPI SOURCES sides/hdf5.cpp LIBRARIES PkgConfig::parallel_hdf5)
endif()
