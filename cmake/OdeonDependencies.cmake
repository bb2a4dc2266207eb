# Finds every library that the chosen parts need, and names all that are missing at once.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(missing "")

# odeon_expect(FOUND WHAT DEBIAN_PACKAGE): `switch` names the option that does without it.
macro(odeon_expect found what package)
  if(NOT ${found})
    string(APPEND missing "\n  ${what}, in Debian's ${package}")
    if(switch)
      string(APPEND missing "; -D${switch}=OFF does without")
    endif()
  endif()
endmacro()

# odeon_find_package(DEBIAN_PACKAGE NAME ...)
macro(odeon_find_package package name)
  find_package(${name} ${ARGN} QUIET)
  odeon_expect(${name}_FOUND ${name} ${package})
endmacro()

# odeon_find_module(DEBIAN_PACKAGE NAME MODULE...): the first that is there, as
# PkgConfig::odeon_NAME. A project around Odeon may have found another build under the plain name.
macro(odeon_find_module package name)
  pkg_search_module(odeon_${name} QUIET IMPORTED_TARGET ${ARGN})
  odeon_expect(odeon_${name}_FOUND "${ARGV2}" ${package})
endmacro()

set(switch "")
odeon_find_package(libfmt-dev fmt)
odeon_find_module(libfabric-dev libfabric libfabric)
odeon_find_module(libsodium-dev libsodium libsodium)
odeon_find_module(libxxhash-dev libxxhash libxxhash>=0.8)

if(ODEON_WITH_CAF)
  set(switch ODEON_WITH_CAF)
  find_package(CAF 0.17...<0.18 MODULE QUIET)
  odeon_expect(CAF_FOUND "CAF 0.17" libcaf-dev)
  odeon_find_package(libspdlog-dev spdlog)
  odeon_find_package(libtomlplusplus-dev tomlplusplus)
  odeon_find_package(nlohmann-json3-dev nlohmann_json)
  odeon_find_package(robin-map-dev tsl-robin-map)
  odeon_find_package(zlib1g-dev ZLIB)
  odeon_find_module(libhwloc-dev hwloc hwloc>=2.8)
  odeon_find_module(prometheus-cpp-dev prometheus prometheus-cpp-core)
  odeon_find_package(libcivetweb-dev civetweb)
elseif(ODEON_BUILD_EXAMPLES)
  set(switch ODEON_BUILD_EXAMPLES)
endif()
if(ODEON_WITH_CAF OR ODEON_BUILD_EXAMPLES)
  odeon_find_package(libcli11-dev CLI11)
endif()

if(ODEON_WITH_HDF5)
  set(switch ODEON_WITH_HDF5)
  # Debian's module hdf5 may be the parallel one, so it comes first only in a prefix of the user's.
  find_file(own_hdf5 hdf5.pc PATH_SUFFIXES lib/pkgconfig lib64/pkgconfig
    NO_CACHE NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
  if(own_hdf5)
    odeon_find_module(libhdf5-dev hdf5 hdf5)
  else()
    odeon_find_module(libhdf5-dev hdf5 hdf5-serial hdf5)
  endif()
endif()

if(ODEON_WITH_PMIX)
  set(switch ODEON_WITH_PMIX)
  odeon_find_module(libpmix-dev pmix pmix)
endif()

if(ODEON_WITH_LUA)
  set(switch ODEON_WITH_LUA)
  # Lua's build as C++, whose errors unwind as exceptions do.
  odeon_find_module(liblua5.4-dev lua lua5.4-c++)
  odeon_find_package(libpugixml-dev pugixml)
endif()

if(ODEON_BUILD_EXAMPLES AND ODEON_WITH_CAF)
  set(switch ODEON_BUILD_EXAMPLES)
  odeon_find_module(nettle-dev nettle nettle)
  find_path(KSEQ_INCLUDE_DIR kseq.h)
  odeon_expect(KSEQ_INCLUDE_DIR kseq.h libminimap2-dev)
  find_path(CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse)
  odeon_expect(CHOLMOD_INCLUDE_DIR cholmod.h libsuitesparse-dev)
  find_library(CHOLMOD_LIBRARY cholmod)
  odeon_expect(CHOLMOD_LIBRARY CHOLMOD libsuitesparse-dev)
endif()

if(ODEON_BUILD_TESTS)
  set(switch ODEON_BUILD_TESTS)
  odeon_find_package(libboost-test-dev Boost COMPONENTS unit_test_framework)
endif()

if(missing)
  message(FATAL_ERROR "Odeon cannot find these libraries. Install them, or name their prefix in "
    "CMAKE_PREFIX_PATH.${missing}")
endif()

# libfabric is loaded when an endpoint asks for it, from where the build found it.
add_library(odeon_finds_libfabric INTERFACE)
target_include_directories(odeon_finds_libfabric SYSTEM INTERFACE ${odeon_libfabric_INCLUDE_DIRS})
cmake_path(NORMAL_PATH odeon_libfabric_LIBDIR OUTPUT_VARIABLE libfabric_folder)
if(NOT libfabric_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  target_link_options(odeon_finds_libfabric INTERFACE "LINKER:-rpath,${libfabric_folder}")
endif()
