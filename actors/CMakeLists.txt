odeon_add_layer(actors
  src/caf/actor_failures.cpp
  src/caf/actor_host.cpp
  src/caf/actor_state.cpp
  src/caf/actor_threads.cpp
  src/caf/builtin_types.cpp
  src/caf/census.cpp
  src/caf/detached_actors.cpp
  src/caf/ended_actors.cpp
  src/caf/in_actor.cpp
  src/caf/mailbox.cpp
  src/caf/message_codec.cpp
  src/caf/parked_actor.cpp
  src/caf/printer.cpp
  src/caf/thread_state.cpp
  src/caf/timeout_clock.cpp
  src/caf/type_registry.cpp
  src/caf/unanswered_requests.cpp
  src/codec/container_type.cpp
  src/codec/errors.cpp
  src/codec/wire.cpp
  src/external/asked_requests.cpp
  src/external/external_handles.cpp
  src/external/external_intake.cpp
  src/external/external_peer.cpp
  src/external/external_peers.cpp
  src/external/external_posts.cpp
  src/external/external_proxy.cpp
  src/external/external_reception.cpp
  src/external/external_relay.cpp
  src/external/external_requests.cpp
  src/rank/actor_rank.cpp
  src/rank/delivery.cpp
  src/rank/own_messages.cpp
  src/rank/rank_activity.cpp
  src/rank/rank_ending.cpp
  src/remote/directory.cpp
  src/remote/envelope.cpp
  src/remote/proxy.cpp
  src/remote/rank_proxy.cpp
  src/remote/relay_receipts.cpp
  src/remote/request_log.cpp
  src/remote/task_requests.cpp
  src/scheduler/holdback.cpp
  src/scheduler/idleness.cpp
  src/scheduler/mailbox_pacer.cpp
  src/scheduler/outgoing.cpp
  src/scheduler/scheduler.cpp
  src/scheduler/scheduler_actor.cpp
  src/scheduler/sharing_policy.cpp
  src/scheduler/sleep_control.cpp
  src/scheduler/staged_calls.cpp
  src/scheduler/stand_ins.cpp
  src/scheduler/standby.cpp
  src/scheduler/worker.cpp
  src/scheduler/worker_sharing.cpp
  src/transfers/bulk_core.cpp
  src/transfers/bulk_note.cpp
  src/transfers/bulk_receiver.cpp
  src/transfers/bulk_sender.cpp
  src/transfers/bulk_table.cpp
  src/transfers/channel.cpp
  src/transfers/channel_link.cpp
  src/transfers/channel_router.cpp
  src/transfers/held_frames.cpp
  src/transfers/offer_table.cpp
  src/transfers/placeholder.cpp
  src/transfers/status_actor.cpp
  src/transfers/tag_table.cpp
  src/transfers/transfer_actor.cpp)

# What a message passes through is compiled as one unit, so that its calls can be inlined.
set_target_properties(odeon_actors PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources odeon_actors SOURCES)
foreach(source IN LISTS sources)
  if(source MATCHES "^src/(codec|remote)/|/(builtin_types|message_codec|outgoing|staged_calls)")
    set(group wire)
  elseif(source MATCHES "^src/(caf|scheduler)/")
    set(group turns)
  else()
    set(group others)
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

target_link_libraries(odeon_actors PUBLIC odeon::personas PRIVATE fmt::fmt)
odeon_add_pkg_config(odeon-actors "Odeon's actors" REQUIRES odeon-personas LIBS -lodeon_actors)
