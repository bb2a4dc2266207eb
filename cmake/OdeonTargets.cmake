# The functions that declare Odeon's libraries, programs and tests.

include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
# Inside a project that has no build type, Odeon is still optimised.
add_compile_options($<$<CONFIG:>:-O2>)

if(ODEON_SANITIZE)
  # ccache 4.7 knows -fsanitize-ignorelist only by its old name.
  add_compile_options(-fsanitize=${ODEON_SANITIZE} -fno-sanitize-recover=all
    "-fsanitize-blacklist=${CMAKE_CURRENT_LIST_DIR}/sanitizers/ignored.txt")
  add_link_options(-fsanitize=${ODEON_SANITIZE})
endif()

if(ODEON_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# CMake would pad the build's search path with an empty entry, which means the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
if(IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}")
  message(FATAL_ERROR "Odeon's programs find its libraries relative to themselves, so give "
    "CMAKE_INSTALL_LIBDIR relative to the prefix, and not as ${CMAKE_INSTALL_LIBDIR}")
endif()
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

function(odeon_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(ODEON_STRICT)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Werror)
  else()
    # A project around Odeon may have asked for other warnings.
    target_compile_options(${target} PRIVATE -Wno-error)
  endif()
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes the sources of a unity build for headers.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

# For the code of a shared library. Its calls to itself are direct and may be inlined, and those to
# the next layer skip the PLT.
function(odeon_set_library_options target)
  odeon_set_options(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions LINKER:--build-id)
endfunction()

# odeon_add_library(NAME SOURCE...): the shared library odeon::NAME. Inline code uses a layer's
# internals, so each minor version has a soname of its own.
function(odeon_add_library name)
  add_library(odeon_${name} SHARED ${ARGN})
  add_library(odeon::${name} ALIAS odeon_${name})
  odeon_set_library_options(odeon_${name})
  set_target_properties(odeon_${name} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH "$ORIGIN"
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  odeon_export(odeon_${name})
endfunction()

# odeon_add_layer(NAME SOURCE...): such a library, whose public headers are in include/.
function(odeon_add_layer name)
  odeon_add_library(${name} ${ARGN})
  target_include_directories(odeon_${name}
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
    PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/src")
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()

# For a program whose time is spent in its libraries, unless it is being measured.
function(odeon_set_program_options target)
  odeon_set_options(${target})
  if(ODEON_SANITIZE)
    target_compile_options(${target} PRIVATE ${odeon_quick_compile})
  endif()
endfunction()

# odeon_add_program(NAME SOURCE...): a program that users run, which is installed.
function(odeon_add_program name)
  add_executable(${name} ${ARGN})
  odeon_set_program_options(${name})
  install(TARGETS ${name})
endfunction()

# odeon_add_help(PROGRAM SUMMARY [TAKES_ARGUMENTS]): --help and --version for a program whose main
# knows no flags.
function(odeon_add_help program summary)
  cmake_parse_arguments(PARSE_ARGV 2 arg "TAKES_ARGUMENTS" "" "")
  string(TOLOWER ${arg_TAKES_ARGUMENTS} takes_arguments)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${program}_about.cpp")
  configure_file("${PROJECT_SOURCE_DIR}/apps/help/about.cpp.in" "${source}" @ONLY)
  target_sources(${program} PRIVATE "${source}")
  target_link_libraries(${program} PRIVATE odeon_help)
endfunction()

# odeon_embed(TARGET TEMPLATE STEM|FILENAME FILE...): adds a source that is TEMPLATE, with
# {"name", "text"} of each file in place of @entries@.
function(odeon_embed target template naming)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(entries "")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file ${naming} name)
    file(READ "${file}" text)
    string(APPEND entries "    {\"${name}\", R\"file(${text})file\"},\n")
  endforeach()
  cmake_path(REMOVE_EXTENSION template LAST_ONLY OUTPUT_VARIABLE source)
  configure_file(${template} ${source} @ONLY)
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${source}")
  # So a change to one of the files rebuilds nothing else.
  set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/${source}" PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# odeon_add_test(NAME [WITH_CAF] SOURCES ... LIBRARIES ... SUITES ... [SLOW_SUITES ...]
# [TIMEOUT seconds]): one Boost.Test program, with a CTest test NAME.SUITE for each top-level suite.
# WITH_CAF gives it the precompiled header that also holds CAF.
function(odeon_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "WITH_CAF" "TIMEOUT" "SOURCES;LIBRARIES;SUITES;SLOW_SUITES")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
  endif()
  add_executable(test_${name} ${arg_SOURCES})
  odeon_set_options(test_${name})
  set_target_properties(test_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  target_link_libraries(test_${name} PRIVATE odeon_test_main ${arg_LIBRARIES})
  if(arg_WITH_CAF)
    odeon_use_precompiled(caf_test test_${name})
  else()
    odeon_use_precompiled(test test_${name})
  endif()
  foreach(suite IN LISTS arg_SUITES arg_SLOW_SUITES)
    # Boost.Test says what it skips, and why, only at this level.
    add_test(NAME ${name}.${suite} COMMAND test_${name} --run_test=${suite} --log_level=test_suite)
    set_tests_properties(${name}.${suite} PROPERTIES TIMEOUT ${arg_TIMEOUT}
      SKIP_REGULAR_EXPRESSION "Test suite \"${suite}\" is skipped because precondition failed")
  endforeach()
  foreach(suite IN LISTS arg_SLOW_SUITES)
    set_tests_properties(${name}.${suite} PROPERTIES LABELS slow TIMEOUT 900 RUN_SERIAL ON)
  endforeach()
endfunction()
