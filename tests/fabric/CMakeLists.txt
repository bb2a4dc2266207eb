odeon_add_test(fabric
  SOURCES
    addressed_tcp_test.cpp
    backoff_test.cpp
    bad_peer_test.cpp
    churn_test.cpp
    clients_bed.cpp
    closing_test.cpp
    datagram_test.cpp
    dialling_test.cpp
    example_test.cpp
    guard_test.cpp
    halted_peers_test.cpp
    lock_test.cpp
    memory_bed.cpp
    memory_faults_test.cpp
    memory_test.cpp
    memory_ways_test.cpp
    messages_test.cpp
    peers_test.cpp
    reset_test.cpp
    shm_test.cpp
    sim_test.cpp
    tcp_test.cpp
    testbed.cpp
    threads_test.cpp
    values_test.cpp
  LIBRARIES odeon::fabric odeon::qos odeon_test_process
  SUITES bad_peer biased_locks churn closing datagrams dialling example guarded memory memory_faults
    memory_ways messages peers poll_backoffs resets shm_processes simulation tcp_by_address
    tcp_sockets threads values
  SLOW_SUITES huge_messages long_churn)

# bad_peer, datagrams, tcp_by_address and tcp_sockets speak the wire formats wrongly.
target_include_directories(test_fabric PRIVATE "${PROJECT_SOURCE_DIR}/fabric/src")
target_include_directories(test_fabric SYSTEM PRIVATE ${odeon_libfabric_INCLUDE_DIRS})

add_dependencies(test_fabric odeon-fabric-pipe)

# A program of its own, because the mock replaces libfabric for the whole process.
odeon_add_test(provider SOURCES provider_errors_test.cpp SUITES lasting_errors)
odeon_use_mock_provider(test_provider)

foreach(helper lender visitor)
  add_executable(fabric_${helper} ${helper}.cpp)
  odeon_set_options(fabric_${helper})
  set_target_properties(fabric_${helper} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  target_link_libraries(fabric_${helper} PRIVATE odeon::fabric odeon::qos)
  add_dependencies(test_fabric fabric_${helper})
endforeach()
