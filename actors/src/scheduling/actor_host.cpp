// Extends CAF's internals: its scheduler module, its profiler, its printer and its rank id.

#include "scheduling/actor_host.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <cstring>
#include <iostream>
#include <unordered_map>

#include "scheduling/printer.hpp"
#include "scheduling/scheduler.hpp"

namespace caf::net {

/// A system without CAF's I/O module has no node id, and only friends can set one. This is a friend
/// that CAF 0.17.6 declares and never defines.
class middleman {
 public:
  static void set_node(actor_system& system, const node_id& id) { system.node_ = id; }
};

}  // namespace caf::net

namespace odeon::detail {
namespace {

class coordinator final : public caf::scheduler::abstract_coordinator {
 public:
  coordinator(caf::actor_system& system, actor_rank& owner, detail::scheduler& pool)
      : abstract_coordinator{system}, owner_{owner}, pool_{pool} {}

  [[nodiscard]] actor_rank& owner() const noexcept { return owner_; }

  void enqueue(caf::resumable* job) override { pool_.enqueue(job); }
  caf::actor_clock& clock() noexcept override { return pool_.clock_for_actors(); }
  [[nodiscard]] bool detaches_utility_actors() const override { return false; }

  void start() override { utility_actors_[printer_id] = spawn_printer(system_); }

  void stop() override {
    pool_.run_leftovers();
    caf::anon_send_exit(utility_actors_[printer_id], caf::exit_reason::user_shutdown);
    pool_.run_leftovers();
  }

 private:
  actor_rank& owner_;
  detail::scheduler& pool_;
};

/// CAF's only hook on `spawn`. It is not called for the actors that CAF's library spawns, which
/// include scoped actors.
class spawn_hook final : public caf::actor_profiler {
 public:
  explicit spawn_hook(detail::scheduler& pool) noexcept : pool_{pool} {}

  void add_actor(const caf::local_actor& actor, const caf::local_actor*) override {
    // With a logger, which each spawn sets, CAF's calls take a lock that all threads share.
    caf::logger::set_current_actor_system(nullptr);
    if (actor.getf(caf::abstract_actor::is_detached_flag)) [[unlikely]]
      pool_.adopt_detached(*static_cast<caf::local_actor*>(actor.ctrl()->get()));
  }
  void remove_actor(const caf::local_actor&) override {}
  void before_processing(const caf::local_actor&, const caf::mailbox_element&) override {}
  void after_processing(const caf::local_actor&, caf::invoke_message_result) override {}
  void before_sending(const caf::local_actor&, caf::mailbox_element&) override {}
  void before_sending_scheduled(const caf::local_actor&, caf::actor_clock::time_point,
                                caf::mailbox_element&) override {}

 private:
  detail::scheduler& pool_;
};

}  // namespace

caf::node_id node_id_of(int rank, std::uint64_t incarnation) {
  caf::node_id::default_data::host_id_type host{};
  std::memcpy(host.data(), &incarnation, sizeof incarnation);
  host.back() = 1;  // To CAF, a host or a process of all zeros is invalid.
  return caf::make_node_id(static_cast<std::uint32_t>(rank) + 1, host);
}

int rank_in(const caf::node_id& id) noexcept {
  return static_cast<int>(static_cast<const caf::node_id::default_data&>(*id).process_id()) - 1;
}

actor_host::settings::settings(actor_rank& owner, scheduler& pool, const caf::node_id& id)
    : threads{new actor_threads}, on_spawn{std::make_unique<spawn_hook>(pool)} {
  profiler = on_spawn.get();
  thread_hooks_.emplace_back(threads);
  // Under any other policy, a system that closes blocks until its groups' actors have run. CAF
  // reads it for nothing else once it is given a scheduler.
  set("scheduler.policy", caf::atom("testing"));
  module_factories.emplace_back([&owner, &pool, id](caf::actor_system& system) {
    caf::net::middleman::set_node(system, id);
    return new coordinator{system, owner, pool};
  });
}

actor_host::actor_host(actor_rank& owner, scheduler& pool, const caf::node_id& id)
    : settings_{owner, pool, id} {
  system_.await_actors_before_shutdown(false);
}

actor_rank* actor_host::owner_of(caf::actor_system& system) noexcept {
  const caf::scheduler::abstract_coordinator& used = system.scheduler();
  return typeid(used) == typeid(coordinator) ? &static_cast<const coordinator&>(used).owner()
                                             : nullptr;
}

}  // namespace odeon::detail
