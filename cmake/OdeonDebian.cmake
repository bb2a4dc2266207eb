# `cpack` in the build folder makes one .deb of the libraries, headers and programs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Odeon's developers")
set(CPACK_PACKAGE_DESCRIPTION
  "Odeon runs CAF actors, remote calls, tasks and one-sided memory operations
across the ranks of a cluster, over shared memory and libfabric.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)

# The benchmarks' baselines are components that are left out, or the package would need MPI and TBB.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};odeon;Unspecified;/")

# Beside what the binaries link: what is loaded later, and what the headers include.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfabric1)
if(ODEON_WITH_CAF)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libcaf-dev (>= 0.17), libcaf-dev (<< 0.18)"
    ", robin-map-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-19, cmake (>= 3.25), make, pkg-config")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

include(CPack)
