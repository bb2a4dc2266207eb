# What the `odeon` command needs is an object of its own, so that it links and loads no more.
add_library(odeon_runtime_basics OBJECT
  src/launch/event_log.cpp
  src/launch/failure_line.cpp
  src/launch/json_text.cpp
  src/launch/launch_protocol.cpp
  src/launch/placement/cpu_shares.cpp
  src/launch/placement/nics.cpp
  src/launch/placement/topology.cpp
  src/launch/setting_sources.cpp
  src/launch/setting_values.cpp
  src/launch/settings.cpp
  src/launch/standard_output.cpp
  src/services/key_file.cpp)
odeon_set_library_options(odeon_runtime_basics)
target_include_directories(odeon_runtime_basics PRIVATE include src)
target_link_libraries(odeon_runtime_basics PRIVATE odeon::actors fmt::fmt PkgConfig::odeon_hwloc
  spdlog::spdlog tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)

odeon_add_layer(runtime
  $<TARGET_OBJECTS:odeon_runtime_basics>
  src/arrays/actor_array.cpp
  src/arrays/array_core.cpp
  src/arrays/array_index.cpp
  src/arrays/array_table.cpp
  src/arrays/balance.cpp
  src/arrays/element_core.cpp
  src/arrays/migration.cpp
  src/arrays/mover.cpp
  src/calls/channels.cpp
  src/calls/dispatcher.cpp
  src/calls/dist_table.cpp
  src/calls/function_table.cpp
  src/calls/placed_calls.cpp
  src/calls/remote_call.cpp
  src/calls/suspended_posts.cpp
  src/collectives/agreement.cpp
  src/collectives/agreement_table.cpp
  src/collectives/block_balance.cpp
  src/collectives/collective.cpp
  src/collectives/messages.cpp
  src/collectives/movement_algorithms.cpp
  src/collectives/neighborhood.cpp
  src/collectives/parcels.cpp
  src/collectives/part_exchange.cpp
  src/collectives/plan.cpp
  src/collectives/quiescence.cpp
  src/collectives/reduction_algorithms.cpp
  src/collectives/schedule.cpp
  src/collectives/span_collective.cpp
  src/collectives/span_movements.cpp
  src/collectives/span_reductions.cpp
  src/collectives/team.cpp
  src/collectives/team_core.cpp
  src/collectives/team_table.cpp
  src/collectives/waves.cpp
  src/containers/routes.cpp
  src/launch/bootstrap.cpp
  src/launch/meeting.cpp
  src/launch/odeon_run_bootstrap.cpp
  src/launch/placement/affinity.cpp
  src/launch/placement/memory_limit.cpp
  src/launch/placement/placement.cpp
  src/launch/survey.cpp
  src/launch/this_process.cpp
  src/launch/transport_choice.cpp
  src/launch/watchdog.cpp
  src/memory/memory.cpp
  src/memory/notices.cpp
  src/memory/one_sided.cpp
  src/memory/segment_heap.cpp
  src/observation/clock_alignment.cpp
  src/observation/exporter.cpp
  src/observation/families.cpp
  src/observation/rank_recorder.cpp
  src/observation/summary.cpp
  src/observation/trace_file.cpp
  src/rank/closer_list.cpp
  src/rank/disk_thread.cpp
  src/rank/drain.cpp
  src/rank/embedding.cpp
  src/rank/io_support.cpp
  src/rank/kept_heap.cpp
  src/rank/own_messages.cpp
  src/rank/process.cpp
  src/rank/rank.cpp
  src/rank/readiness.cpp
  src/rank/remaining_work.cpp
  src/rank/run.cpp
  src/rank/runtime.cpp
  src/rank/sigterm_watch.cpp
  src/resilience/deadlock_watch.cpp
  src/resilience/failure_detector.cpp
  src/resilience/reach_watch.cpp
  src/services/client_listener.cpp
  src/services/dialer.cpp
  src/services/heartbeat.cpp
  src/services/local_status.cpp
  src/services/name_table.cpp
  src/services/open_endpoint.cpp
  src/services/questions.cpp
  src/services/rank_services.cpp
  src/services/server.cpp
  src/services/service_endpoint.cpp
  src/services/service_life.cpp
  src/services/services.cpp
  src/services/supervisor.cpp
  src/tasks/loop_core.cpp
  src/tasks/scope_core.cpp
  src/tasks/task_pool.cpp
  src/tasks/task_queue.cpp
  src/tasks/task_trade.cpp
  src/testing/cluster.cpp
  src/testing/fault_plan.cpp
  src/testing/faults.cpp
  src/testing/run_with_faults.cpp
  src/testing/simulated_job.cpp
  src/testing/simulation.cpp)
target_link_libraries(odeon_runtime
  PUBLIC odeon::actors
  PRIVATE fmt::fmt PkgConfig::odeon_hwloc spdlog::spdlog tomlplusplus::tomlplusplus
    civetweb::civetweb PkgConfig::odeon_prometheus)
# Only <odeon/containers.hpp> includes it, so a program that does without needs no such package.
get_target_property(robin_map_folders tsl::robin_map INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(odeon_runtime SYSTEM INTERFACE ${robin_map_folders})
# Ranks compare build ids when a job starts.
target_link_options(odeon_runtime INTERFACE LINKER:--build-id)
odeon_add_pkg_config(odeon-runtime "Odeon's runtime" REQUIRES odeon-actors
  LIBS "-lodeon_runtime -Wl,--build-id")

target_compile_definitions(odeon_runtime PRIVATE ODEON_WITH_PMIX=$<BOOL:${ODEON_WITH_PMIX}>)
if(ODEON_WITH_PMIX)
  target_sources(odeon_runtime PRIVATE src/launch/pmix_bootstrap.cpp)
  target_link_libraries(odeon_runtime PRIVATE PkgConfig::odeon_pmix)
endif()

add_library(odeon_odeon INTERFACE)
add_library(odeon::odeon ALIAS odeon_odeon)
set_target_properties(odeon_odeon PROPERTIES EXPORT_NAME odeon)
target_link_libraries(odeon_odeon INTERFACE odeon::runtime)
odeon_export(odeon_odeon)
odeon_add_pkg_config(odeon "${PROJECT_DESCRIPTION}" REQUIRES odeon-runtime)
