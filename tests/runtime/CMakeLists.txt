add_subdirectory(start)

odeon_add_test(runtime WITH_CAF
  SOURCES bad_frames_test.cpp life_test.cpp memory_test.cpp rpc_test.cpp run_test.cpp
    team_test.cpp
  LIBRARIES odeon::odeon
  SUITES bad_frames calls deadlocks dists endings global_memory quiescence runs simulation teams)

odeon_add_test(collectives WITH_CAF
  SOURCES collective_errors_test.cpp collective_growth_test.cpp collective_model_test.cpp
    neighbor_test.cpp
  LIBRARIES odeon::odeon
  SUITES collective_errors collective_growth collective_model neighbors
  SLOW_SUITES collectives_of_4096_ranks
  TIMEOUT 300)

add_executable(collective_probe collective_probe.cpp)
odeon_set_options(collective_probe)
set_target_properties(collective_probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
target_link_libraries(collective_probe PRIVATE odeon::odeon)
odeon_use_precompiled(probe collective_probe)
function(add_collective_job name)
  add_test(NAME collectives.${name} COMMAND odeon run ${ARGN} $<TARGET_FILE:collective_probe>)
  set_tests_properties(collectives.${name} PROPERTIES TIMEOUT 120)
endfunction()
add_collective_job(on_shm -n 2)
add_collective_job(with_two_workers -n 3 --workers 2 --bind false)
add_collective_job(on_tcp -n 3 --transport tcp --interface lo)
# A sanitizer cannot run under a limit on the address space.
if(NOT ODEON_SANITIZE)
  add_collective_job(without_memory -n 6)
endif()

odeon_add_test(safety WITH_CAF
  SOURCES ending_test.cpp exit_handlers_test.cpp failing_actors_test.cpp owed_answers_test.cpp
    suspended_posts_test.cpp unread_futures_test.cpp
  LIBRARIES odeon::odeon
  SUITES exit_handlers failing_actors lifetimes owed_answers remaining_work suspended_posts
    unread_futures)

odeon_add_test(delivery WITH_CAF
  SOURCES agreement_test.cpp bulk_test.cpp channel_test.cpp failure_test.cpp large_calls_test.cpp
  LIBRARIES odeon::odeon
  SUITES agreements bulk_transfers channels large_calls lost_ranks)
target_include_directories(test_delivery PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")

add_library(odeon_test_wanderers STATIC wanderers.cpp)
odeon_set_options(odeon_test_wanderers)
target_include_directories(odeon_test_wanderers PUBLIC .)
target_link_libraries(odeon_test_wanderers PUBLIC odeon::odeon)
odeon_use_precompiled(probe odeon_test_wanderers)

odeon_add_test(parallel WITH_CAF
  SOURCES array_test.cpp container_test.cpp task_test.cpp
  LIBRARIES odeon_test_wanderers
  SUITES arrays containers tasks
  SLOW_SUITES a_million_elements
  TIMEOUT 300)
target_include_directories(test_parallel PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src")

# Its 15,000 schedules take longer than optimising it.
set_source_files_properties(agreement_test.cpp PROPERTIES
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
