odeon_add_test(qos
  SOURCES admission_test.cpp engine_test.cpp flow_test.cpp link_test.cpp liveness_test.cpp
  LIBRARIES odeon::qos
  SUITES admissions batching credit engine handshake links liveness_ring pending records)

# These see only the public headers.
odeon_add_test(channels
  SOURCES
    ack_test.cpp
    channel_life_test.cpp
    channel_traffic_test.cpp
    driver_test.cpp
    registry_test.cpp
    schedules_test.cpp
    set_pair.cpp
  LIBRARIES odeon::qos odeon_test_process
  SUITES acks components driver life schedules traffic
  SLOW_SUITES many_schedules)

add_dependencies(test_channels odeon-channel-pipe)
