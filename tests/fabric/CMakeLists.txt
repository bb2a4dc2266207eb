odeon_add_test(fabric
  SOURCES
    bad_peer_test.cpp
    clients_bed.cpp
    closing_test.cpp
    datagram_test.cpp
    dialling_test.cpp
    example_test.cpp
    guard_test.cpp
    memory_bed.cpp
    memory_faults_test.cpp
    memory_test.cpp
    memory_ways_test.cpp
    messages_test.cpp
    peers_test.cpp
    reset_test.cpp
    shm_test.cpp
    sim_test.cpp
    testbed.cpp
    threads_test.cpp
    values_test.cpp
  LIBRARIES odeon::fabric odeon::qos odeon_test_process
  SUITES bad_peer closing datagrams dialling example guarded memory memory_faults memory_ways
    messages peers resets shm_processes simulation threads values
  SLOW_SUITES huge_messages)

# bad_peer and datagrams speak the wire formats wrongly.
target_include_directories(test_fabric PRIVATE "${PROJECT_SOURCE_DIR}/fabric/src")
target_include_directories(test_fabric SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})

add_dependencies(test_fabric odeon-fabric-pipe)
set_property(SOURCE example_test.cpp PROPERTY
  COMPILE_DEFINITIONS "ODEON_FABRIC_PIPE=\"$<TARGET_FILE:odeon-fabric-pipe>\"")

add_executable(fabric_lender lender.cpp)
odeon_set_options(fabric_lender)
set_target_properties(fabric_lender PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
target_link_libraries(fabric_lender PRIVATE odeon::fabric odeon::qos)
target_compile_definitions(test_fabric PRIVATE FABRIC_LENDER="$<TARGET_FILE:fabric_lender>")
add_dependencies(test_fabric fabric_lender)
