# Chooses a compiler that passes compiler_probe.cpp. Include it before project().
#
# g++ 12 destroys some temporaries of a co_await expression twice, such as the result of ?:, and
# so frees their memory twice. A compiler that CXX or CMAKE_CXX_COMPILER names is used all the same.

# Sets `result` to FALSE unless the command `compiler` builds the probe, and that passes.
function(probe_compiler result compiler)
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/compiler_probe")
  execute_process(
    COMMAND ${compiler} -std=c++20 "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiler_probe.cpp"
      -o "${probe}"
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET TIMEOUT 120)
  if(status EQUAL 0)
    execute_process(COMMAND "${probe}" RESULT_VARIABLE status TIMEOUT 120)
  endif()
  file(REMOVE "${probe}")
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(choose_compiler)
  separate_arguments(named NATIVE_COMMAND "$ENV{CXX}")
  if(CMAKE_CXX_COMPILER)
    separate_arguments(arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
    set(named "${CMAKE_CXX_COMPILER}" ${arguments})
  endif()
  if(named)
    set(passes TRUE)
    probe_compiler(passes "${named}")
    if(NOT passes)
      list(JOIN named " " named)
      message(WARNING "${named} fails compiler_probe.cpp, so it may free a temporary of a co_await "
        "expression twice. Give the result of each ?: there a name first, or use clang 19.")
    endif()
    return()
  endif()

  set(names c++ g++ clang++)
  foreach(version RANGE 19 30)
    list(APPEND names clang++-${version})
  endforeach()
  foreach(version RANGE 13 20)
    list(APPEND names g++-${version})
  endforeach()
  find_program(sound_compiler NAMES ${names} VALIDATOR probe_compiler NO_CACHE)
  if(NOT sound_compiler)
    message(FATAL_ERROR "No compiler in PATH passes compiler_probe.cpp: g++ 12 frees some "
      "temporaries of a co_await expression twice. Install clang 19 or later, on Debian with\n"
      "  sudo apt install clang-19\n"
      "To use a compiler all the same, name it: -DCMAKE_CXX_COMPILER=g++")
  endif()
  set(CMAKE_CXX_COMPILER "${sound_compiler}" CACHE FILEPATH "The C++ compiler")
endfunction()

# A toolchain file names its own compiler, whose programs may not run here.
if(NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CMAKE_TOOLCHAIN_FILE})
  choose_compiler()
endif()
