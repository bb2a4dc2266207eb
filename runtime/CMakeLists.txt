# What the `odeon` command needs is an object of its own, so that it links and loads no more.
add_library(odeon_runtime_basics OBJECT
  src/placement/cards.cpp
  src/placement/cpu_shares.cpp
  src/placement/topology.cpp
  src/services/event_log.cpp
  src/services/json_text.cpp
  src/services/key_file.cpp
  src/start/failure_line.cpp
  src/start/launch_protocol.cpp
  src/start/setting_sources.cpp
  src/start/setting_values.cpp
  src/start/settings.cpp
  src/start/standard_output.cpp)
odeon_set_library_options(odeon_runtime_basics)
target_include_directories(odeon_runtime_basics PRIVATE include src)
target_link_libraries(odeon_runtime_basics PRIVATE odeon::actors fmt::fmt PkgConfig::odeon_hwloc
  spdlog::spdlog tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)

odeon_add_layer(runtime
  $<TARGET_OBJECTS:odeon_runtime_basics>
  src/arrays/actor_array.cpp
  src/arrays/array_core.cpp
  src/arrays/array_index.cpp
  src/arrays/balance.cpp
  src/arrays/element_core.cpp
  src/arrays/migration.cpp
  src/arrays/mover.cpp
  src/arrays/office.cpp
  src/tasks/scope_core.cpp
  src/tasks/task_pool.cpp
  src/tasks/task_queue.cpp
  src/tasks/task_trade.cpp
  src/failure/agreement.cpp
  src/failure/council.cpp
  src/failure/reach_watch.cpp
  src/failure/sentinel.cpp
  src/life/closer_list.cpp
  src/life/deadlock_watch.cpp
  src/life/disk_thread.cpp
  src/life/drain.cpp
  src/life/embedding.cpp
  src/life/io_support.cpp
  src/life/process.cpp
  src/life/quiescence.cpp
  src/life/rank.cpp
  src/life/readiness.cpp
  src/life/remaining_work.cpp
  src/life/run.cpp
  src/life/runtime.cpp
  src/life/sigterm_watch.cpp
  src/life/waves.cpp
  src/memory/memory.cpp
  src/memory/notices.cpp
  src/memory/one_sided.cpp
  src/memory/segment_heap.cpp
  src/rpc/channels.cpp
  src/rpc/dispatcher.cpp
  src/rpc/dist_table.cpp
  src/rpc/function_table.cpp
  src/rpc/own_messages.cpp
  src/rpc/placed_calls.cpp
  src/rpc/remote_call.cpp
  src/rpc/suspended_posts.cpp
  src/services/dialer.cpp
  src/services/door.cpp
  src/services/front.cpp
  src/services/front_endpoint.cpp
  src/services/heartbeat.cpp
  src/services/local_status.cpp
  src/services/name_table.cpp
  src/services/questions.cpp
  src/services/server.cpp
  src/services/service_desk.cpp
  src/services/service_life.cpp
  src/services/services.cpp
  src/services/supervisor.cpp
  src/teams/plan.cpp
  src/teams/team.cpp
  src/teams/team_core.cpp
  src/teams/team_table.cpp
  src/testing/cluster.cpp
  src/testing/fault_plan.cpp
  src/testing/faults.cpp
  src/testing/simulated_job.cpp
  src/testing/simulation.cpp
  src/metrics/exporter.cpp
  src/metrics/families.cpp
  src/placement/affinity.cpp
  src/placement/memory_limit.cpp
  src/placement/placement.cpp
  src/start/bootstrap.cpp
  src/start/meeting.cpp
  src/start/odeon_run_bootstrap.cpp
  src/start/survey.cpp
  src/start/this_process.cpp
  src/start/transport_choice.cpp
  src/start/watchdog.cpp
  src/trace/clock_alignment.cpp
  src/trace/rank_recorder.cpp
  src/trace/summary.cpp
  src/trace/trace_file.cpp)
target_link_libraries(odeon_runtime
  PUBLIC odeon::actors
  PRIVATE fmt::fmt PkgConfig::odeon_hwloc spdlog::spdlog tomlplusplus::tomlplusplus
    civetweb::civetweb PkgConfig::odeon_prometheus)
# Ranks compare build ids when a job starts.
target_link_options(odeon_runtime INTERFACE LINKER:--build-id)
odeon_add_pkg_config(odeon-runtime "Odeon's runtime" REQUIRES odeon-actors
  LIBS "-lodeon_runtime -Wl,--build-id")

target_compile_definitions(odeon_runtime PRIVATE ODEON_WITH_PMIX=$<BOOL:${ODEON_WITH_PMIX}>)
if(ODEON_WITH_PMIX)
  target_sources(odeon_runtime PRIVATE src/start/pmix_bootstrap.cpp)
  target_link_libraries(odeon_runtime PRIVATE PkgConfig::odeon_pmix)
endif()

add_library(odeon_odeon INTERFACE)
add_library(odeon::odeon ALIAS odeon_odeon)
set_target_properties(odeon_odeon PROPERTIES EXPORT_NAME odeon)
target_link_libraries(odeon_odeon INTERFACE odeon::runtime)
odeon_export(odeon_odeon)
odeon_add_pkg_config(odeon "${PROJECT_DESCRIPTION}" REQUIRES odeon-runtime)
