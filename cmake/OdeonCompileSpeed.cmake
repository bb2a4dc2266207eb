# What makes Odeon's own build short: unity builds, ccache and precompiled headers.

# The sources of a target share the parsing of CAF's headers and the instances of its templates.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

find_program(ODEON_CCACHE ccache)
if(PROJECT_IS_TOP_LEVEL AND ODEON_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness, ccache caches no source that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # clang's precompiled header names its checkout, so ccache must hash a stand-in for it. The
    # preprocessor still gives ccache the text of every header in it.
    list(APPEND CMAKE_CXX_COMPILER_LAUNCHER CCACHE_PCH_EXTSUM=1)
    # CMake's own form of this option has a path that ccache does not make relative.
    set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
    # So has this option. ccache still hashes its file.
    list(APPEND CMAKE_CXX_COMPILER_LAUNCHER CCACHE_IGNOREOPTIONS=-fsanitize-blacklist=*)
  endif()
  list(APPEND CMAKE_CXX_COMPILER_LAUNCHER "${ODEON_CCACHE}")
endif()

# Objects do not name the checkout, so ccache serves one from another.
add_compile_options("-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ spends a tenth of its time collecting garbage, unless it may hold this many KiB.
  add_compile_options(--param=ggc-min-heapsize=400000)
endif()

if(NOT ODEON_FUZZ)
  # The level that compiles soonest.
  set(odeon_quick_compile $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
endif()

# Without the tests they save little, and a user's own options may not suit them.
if(NOT ODEON_BUILD_TESTS)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# The heavy part of what <odeon/odeon.hpp> includes. Odeon's own headers are in no precompiled
# header, so a change to one rebuilds only the sources that include it.
set(odeon_runtime_includes <caf/all.hpp> <complex> <coroutine> <filesystem> <memory_resource>
  <ranges> <span> <stop_token> <variant>)

# odeon_add_precompiled(NAME HEADERS ... LIBRARIES ...): a precompiled header, with the compile
# options of this folder.
function(odeon_add_precompiled name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
  set(target odeon_precompiled_${name})
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp")
  odeon_set_program_options(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF LIBRARIES "${arg_LIBRARIES}")
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  if(CAF::core IN_LIST arg_LIBRARIES)
    # As in every target that links odeon::personas.
    target_compile_definitions(${target} PRIVATE CAF_ENABLE_ACTOR_PROFILER)
  endif()
  target_precompile_headers(${target} PRIVATE ${arg_HEADERS})
  # The stand-in for ccache.
  file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum CONTENT ${name})
endfunction()

# odeon_use_precompiled(NAME TARGET...): for targets whose code generation has the same options.
function(odeon_use_precompiled name)
  get_target_property(libraries odeon_precompiled_${name} LIBRARIES)
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM odeon_precompiled_${name})
    target_link_libraries(${target} PRIVATE ${libraries})
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endforeach()
endfunction()
