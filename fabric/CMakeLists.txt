odeon_add_layer(fabric
  src/address.cpp
  src/assembler.cpp
  src/attempt.cpp
  src/biased_lock.cpp
  src/buffer.cpp
  src/copy_memory.cpp
  src/datagram/datagram_transport.cpp
  src/datagram/envelope.cpp
  src/datagram/fragments.cpp
  src/datagram/mailroom.cpp
  src/descriptors.cpp
  src/endpoint.cpp
  src/endpoint_peers.cpp
  src/endpoint_state.cpp
  src/error.cpp
  src/failure.cpp
  src/faults/faulty_port.cpp
  src/faults/faulty_transport.cpp
  src/faults/tunnel.cpp
  src/guard.cpp
  src/in_quotes.cpp
  src/matcher.cpp
  src/memory/atomic_step.cpp
  src/memory/initiator.cpp
  src/memory/map_cache.cpp
  src/memory/operation.cpp
  src/memory/region_table.cpp
  src/memory/responder.cpp
  src/memory/runs.cpp
  src/memory/shared_pages.cpp
  src/ofi/exchange.cpp
  src/ofi/exchange_checks.cpp
  src/ofi/exchange_receive.cpp
  src/ofi/interface.cpp
  src/ofi/library.cpp
  src/ofi/ofi_transport.cpp
  src/ofi/port.cpp
  src/ofi/port_closing.cpp
  src/ofi/port_rdma.cpp
  src/ofi/port_reach.cpp
  src/ofi/provider_sockets.cpp
  src/ofi/udp_port.cpp
  src/outbox.cpp
  src/peer_table.cpp
  src/self/self_transport.cpp
  src/sender.cpp
  src/shm/epoll_set.cpp
  src/shm/outbound.cpp
  src/shm/segment.cpp
  src/shm/shm_transport.cpp
  src/shm/socket.cpp
  src/sim/sim_faults.cpp
  src/sim/sim_network.cpp
  src/sim/sim_port.cpp
  src/sim/sim_transport.cpp
  src/sleeper.cpp
  src/tcp/connection.cpp
  src/tcp/peer_user.cpp
  src/tcp/socket_address.cpp
  src/tcp/sockets.cpp
  src/tcp/stream_reader.cpp
  src/tcp/tcp_transport.cpp
  src/transports.cpp)
target_link_libraries(odeon_fabric PUBLIC Threads::Threads
  PRIVATE fmt::fmt $<BUILD_INTERFACE:odeon_finds_libfabric> ${CMAKE_DL_LIBS})
odeon_add_pkg_config(odeon-fabric "Odeon's byte layer" CFLAGS [[-I${includedir} -pthread]]
  LIBS [[-L${libdir} -Wl,-rpath,${libdir} -lodeon_fabric -pthread]])

# It has its own copy of fmt.
set_source_files_properties(src/in_quotes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# xxHash is inlined.
target_include_directories(odeon_fabric SYSTEM PRIVATE ${odeon_libxxhash_INCLUDE_DIRS})

# Merging the fields of a small struct into wide loads stalls on the narrow stores just before them,
# several times for each message.
target_compile_options(odeon_fabric PRIVATE -fno-tree-slp-vectorize)
