include(add_fuzzer.cmake)

odeon_add_fuzzer(link SOURCES link.cpp LIBRARIES odeon::qos)
odeon_add_fuzzer(ack SOURCES ack.cpp LIBRARIES odeon::qos)
odeon_add_fuzzer(channels SOURCES channels.cpp LIBRARIES odeon::qos)

# These two sources of the runtime need none of the layers that take long to build.
set(runtime "${PROJECT_SOURCE_DIR}/runtime")
odeon_add_fuzzer(launch
  SOURCES launch.cpp "${runtime}/src/launch/launch_protocol.cpp" "${runtime}/src/launch/meeting.cpp"
  LIBRARIES odeon::fabric fmt::fmt)
target_include_directories(fuzz_launch PRIVATE "${runtime}/include" "${runtime}/src")

# The targets for the transports play a peer with fabric's own encoders.
add_library(odeon_fuzz_endpoint STATIC EXCLUDE_FROM_ALL endpoint_user.cpp)
odeon_set_options(odeon_fuzz_endpoint)
target_include_directories(odeon_fuzz_endpoint
  PUBLIC "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/fabric/src")
target_link_libraries(odeon_fuzz_endpoint PUBLIC odeon::fabric)

odeon_add_fuzzer(shm SOURCES shm.cpp LIBRARIES odeon_fuzz_endpoint fmt::fmt)

odeon_add_fuzzer(tcp SOURCES tcp.cpp LIBRARIES odeon_fuzz_endpoint)

odeon_add_fuzzer(mesh SOURCES mesh.cpp LIBRARIES odeon_fuzz_endpoint)

odeon_add_fuzzer(ofi SOURCES ofi.cpp endpoint_user.cpp LIBRARIES fmt::fmt)
odeon_use_mock_provider(fuzz_ofi)

odeon_add_fuzzer(datagram SOURCES datagram.cpp LIBRARIES odeon_fuzz_endpoint odeon::qos)

odeon_add_fuzzer(records
  SOURCES records.cpp scenes.cpp wiretap.cpp
  LIBRARIES odeon::runtime
  RUNS 300)

odeon_add_fuzzer(failure
  SOURCES failure.cpp "${runtime}/src/collectives/agreement.cpp"
  LIBRARIES odeon::qos PkgConfig::odeon_libsodium)
target_include_directories(fuzz_failure PRIVATE "${runtime}/include" "${runtime}/src")

odeon_add_fuzzer(delivery SOURCES delivery.cpp LIBRARIES odeon::runtime RUNS 300)
target_include_directories(fuzz_delivery
  PRIVATE "${PROJECT_SOURCE_DIR}/actors/src" "${runtime}/src")

odeon_add_fuzzer(clients SOURCES clients.cpp LIBRARIES odeon::odeon RUNS 300)
target_include_directories(fuzz_clients PRIVATE "${PROJECT_SOURCE_DIR}/actors/src")

odeon_add_fuzzer(fragments SOURCES fragments.cpp LIBRARIES odeon::io)
target_include_directories(fuzz_fragments PRIVATE "${PROJECT_SOURCE_DIR}/io/src")
