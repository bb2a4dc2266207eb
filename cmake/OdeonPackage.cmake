# Installs the manual, and what find_package(odeon) and pkg-config read. Nothing names the prefix,
# so it can move.

include(CMakePackageConfigHelpers)

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
  install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}"
    PATTERN Doxyfile EXCLUDE REGEX "docs/[^/]*[.]md$" EXCLUDE)
  install(DIRECTORY apps/examples DESTINATION "${CMAKE_INSTALL_DOCDIR}/apps"
    PATTERN CMakeLists.txt EXCLUDE)
  # A link to a header leads to the installed one. A link to what is not installed becomes its text.
  file(RELATIVE_PATH headers "${CMAKE_INSTALL_FULL_DOCDIR}/docs" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" docs/*.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
  foreach(page IN LISTS pages)
    file(READ "${page}" text)
    string(REGEX REPLACE "\\]\\([.][.]/[a-z/]+/include/" "](${headers}/" text "${text}")
    string(REGEX REPLACE "\\[([^][]*)\\]\\([.][.]/(tests|apps/bench|[a-z]+/src)/[^)]*\\)" "\\1" text "${text}")
    file(WRITE "${PROJECT_BINARY_DIR}/manual/${page}" "${text}")
    install(FILES "${PROJECT_BINARY_DIR}/manual/${page}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/docs")
  endforeach()
  install(DIRECTORY docs/deploy/ DESTINATION "${CMAKE_INSTALL_DATADIR}/odeon")
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/odeon")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/odeonConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES
  "${CMAKE_CURRENT_LIST_DIR}/FindCAF.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/OdeonScenario.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/odeonConfig.cmake"
  "${PROJECT_BINARY_DIR}/odeonConfigVersion.cmake"
  DESTINATION "${package_folder}")
install(EXPORT odeonBytes NAMESPACE odeon:: DESTINATION "${package_folder}")
if(ODEON_WITH_CAF)
  install(EXPORT odeonActors NAMESPACE odeon:: DESTINATION "${package_folder}")
endif()

# odeon_export(TARGET): installs it as part of the package. What needs no CAF has its own set.
function(odeon_export target)
  set(group odeonActors)
  if(target MATCHES "^odeon_(fabric|qos)$")
    set(group odeonBytes)
  endif()
  install(TARGETS ${target} EXPORT ${group} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endfunction()

# odeon_add_pkg_config(NAME DESCRIPTION [REQUIRES module] [CFLAGS text] [LIBS text])
function(odeon_add_pkg_config name description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "REQUIRES;CFLAGS;LIBS" "")
  file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}"
    "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/odeon.pc.in" ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
