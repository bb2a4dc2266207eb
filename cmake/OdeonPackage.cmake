# Installs what find_package(odeon) reads.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/odeon")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/odeonConfigVersion.cmake"
  COMPATIBILITY SameMinorVersion)
install(EXPORT odeon NAMESPACE odeon:: FILE odeonExports.cmake DESTINATION "${package_dir}")
install(FILES
  "${CMAKE_CURRENT_LIST_DIR}/FindCAF.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/OdeonDependencies.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/OdeonScenario.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/odeonConfig.cmake"
  "${PROJECT_BINARY_DIR}/odeonConfigVersion.cmake"
  DESTINATION "${package_dir}")
