odeon_add_layer(fabric
  src/base/attempt.cpp
  src/base/biased_lock.cpp
  src/base/buffer.cpp
  src/base/copy_memory.cpp
  src/base/descriptors.cpp
  src/base/error.cpp
  src/base/failure.cpp
  src/base/in_quotes.cpp
  src/endpoint/endpoint.cpp
  src/endpoint/endpoint_peers.cpp
  src/endpoint/endpoint_state.cpp
  src/memory/atomic_step.cpp
  src/memory/initiator.cpp
  src/memory/map_cache.cpp
  src/memory/operation.cpp
  src/memory/region_table.cpp
  src/memory/responder.cpp
  src/memory/runs.cpp
  src/memory/shared_pages.cpp
  src/messages/assembler.cpp
  src/messages/guard.cpp
  src/messages/matcher.cpp
  src/messages/outbox.cpp
  src/messages/peer_table.cpp
  src/messages/sender.cpp
  src/transports/address.cpp
  src/transports/datagram/datagram_router.cpp
  src/transports/datagram/datagram_transport.cpp
  src/transports/datagram/envelope.cpp
  src/transports/datagram/fragments.cpp
  src/transports/epoll_set.cpp
  src/transports/faults/faulty_port.cpp
  src/transports/faults/faulty_transport.cpp
  src/transports/faults/tunnel.cpp
  src/transports/mesh/frame_reader.cpp
  src/transports/mesh/handshake.cpp
  src/transports/mesh/mesh_transport.cpp
  src/transports/mesh/session.cpp
  src/transports/mesh/session_connect.cpp
  src/transports/mesh/stream_log.cpp
  src/transports/ofi/exchange.cpp
  src/transports/ofi/exchange_checks.cpp
  src/transports/ofi/exchange_receive.cpp
  src/transports/ofi/interface.cpp
  src/transports/ofi/library.cpp
  src/transports/ofi/ofi_transport.cpp
  src/transports/ofi/port.cpp
  src/transports/ofi/port_closing.cpp
  src/transports/ofi/port_rdma.cpp
  src/transports/ofi/port_reach.cpp
  src/transports/ofi/provider_sockets.cpp
  src/transports/ofi/udp_port.cpp
  src/transports/self/self_transport.cpp
  src/transports/shm/outbound.cpp
  src/transports/shm/segment.cpp
  src/transports/shm/shm_transport.cpp
  src/transports/shm/socket.cpp
  src/transports/sim/sim_faults.cpp
  src/transports/sim/sim_network.cpp
  src/transports/sim/sim_port.cpp
  src/transports/sim/sim_transport.cpp
  src/transports/sleeper.cpp
  src/transports/tcp/connection.cpp
  src/transports/tcp/interfaces.cpp
  src/transports/tcp/peer_user.cpp
  src/transports/tcp/socket_address.cpp
  src/transports/tcp/sockets.cpp
  src/transports/tcp/stream_reader.cpp
  src/transports/tcp/tcp_transport.cpp
  src/transports/transports.cpp)
target_link_libraries(odeon_fabric PUBLIC Threads::Threads
  PRIVATE fmt::fmt $<BUILD_INTERFACE:odeon_finds_libfabric> ${CMAKE_DL_LIBS})
odeon_add_pkg_config(odeon-fabric "Odeon's byte layer" CFLAGS [[-I${includedir} -pthread]]
  LIBS [[-L${libdir} -Wl,-rpath,${libdir} -lodeon_fabric -pthread]])

# It has its own copy of fmt.
set_source_files_properties(src/base/in_quotes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# xxHash is inlined.
target_include_directories(odeon_fabric SYSTEM PRIVATE ${odeon_libxxhash_INCLUDE_DIRS})

# Merging the fields of a small struct into wide loads stalls on the narrow stores just before them,
# several times for each message.
target_compile_options(odeon_fabric PRIVATE -fno-tree-slp-vectorize)
