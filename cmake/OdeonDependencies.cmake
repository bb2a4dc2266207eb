# The libraries that Odeon's layers link. The installed package includes this file too, so a layer
# links only the targets named here.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)                                  # Threads::Threads
find_package(fmt REQUIRED)                                      # fmt::fmt
find_package(spdlog REQUIRED)                                   # spdlog::spdlog
find_package(CAF 0.17...<0.18 MODULE REQUIRED)                  # CAF::core
find_package(tomlplusplus REQUIRED)                             # tomlplusplus::tomlplusplus
find_package(ZLIB REQUIRED)                                     # ZLIB::ZLIB
pkg_search_module(hdf5 REQUIRED IMPORTED_TARGET hdf5-serial hdf5) # PkgConfig::hdf5
pkg_check_modules(libfabric REQUIRED IMPORTED_TARGET libfabric) # PkgConfig::libfabric
pkg_check_modules(libsodium REQUIRED IMPORTED_TARGET libsodium) # PkgConfig::libsodium
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.8)    # PkgConfig::hwloc
pkg_check_modules(pmix REQUIRED IMPORTED_TARGET pmix)           # PkgConfig::pmix
# Metrics. CivetWeb is the HTTP server of prometheus-cpp, and has no pkg-config file.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core) # PkgConfig::prometheus
find_package(civetweb REQUIRED)                                 # civetweb::civetweb
# Scenarios. Lua is its build as C++, whose errors unwind as exceptions do.
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4-c++)      # PkgConfig::lua
find_package(pugixml REQUIRED)                                  # pugixml::pugixml
