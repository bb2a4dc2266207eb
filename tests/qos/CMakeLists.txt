odeon_add_test(qos
  SOURCES flow_test.cpp link_test.cpp
  LIBRARIES odeon::qos
  SUITES batching credit handshake links pending records)
