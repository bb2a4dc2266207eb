# cmake -D root=SOURCE_DIR -D build=BINARY_DIR -D compiler=CXX -P install_test.cmake: installs
# Odeon, moves the installation, then builds and runs the first program and two scenarios against it.
# A failure leaves the folder for inspection.

cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

execute_process(COMMAND mktemp -d -t odeon-install-XXXXXX
  OUTPUT_VARIABLE scratch OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(prefix "${scratch}/moved prefix")
run("${CMAKE_COMMAND}" --install "${build}" --prefix "${scratch}/prefix")
file(RENAME "${scratch}/prefix" "${prefix}")

file(GLOB_RECURSE package_files "${prefix}/*.cmake")
foreach(package_file IN LISTS package_files)
  file(READ "${package_file}" text)
  string(FIND "${text}" "${root}/" leak)
  if(NOT leak EQUAL -1)
    message(FATAL_ERROR "${package_file} refers to the source tree")
  endif()
endforeach()

file(COPY "${CMAKE_CURRENT_LIST_DIR}/consumer/CMakeLists.txt"
  "${root}/apps/examples/first/first.cpp" "${root}/apps/examples/bank/"
  "${root}/tests/scenarios/file_lossy.lua" DESTINATION "${scratch}/project")
run("${CMAKE_COMMAND}" -S "${scratch}/project" -B "${scratch}/build" -G Ninja
  "-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_CXX_COMPILER=${compiler}")
run("${CMAKE_COMMAND}" --build "${scratch}/build")
run("${prefix}/bin/odeon" run -n 2 "${scratch}/build/first")
run("${CMAKE_CTEST_COMMAND}" --test-dir "${scratch}/build" --output-on-failure --no-tests=error)

file(REMOVE_RECURSE "${scratch}")
