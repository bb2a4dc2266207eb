#include "caf/actor_host.hpp"

#include <caf/actor_profiler.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <cstring>

#include "caf/actor_failures.hpp"
#include "caf/ended_actors.hpp"
#include "caf/printer.hpp"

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
  coordinator(caf::actor_system& system, actor_host& host)
      : abstract_coordinator{system}, host_{host}, runner_{host.runner()} {}

  [[nodiscard]] actor_host& host() const noexcept { return host_; }

  void enqueue(caf::resumable* job) override { runner_.enqueue(job); }
  caf::actor_clock& clock() noexcept override { return host_.timeouts(); }
  [[nodiscard]] bool detaches_utility_actors() const override { return false; }

  void start() override { utility_actors_[printer_id] = spawn_printer(system_); }

  void stop() override {
    runner_.run_leftovers();
    caf::anon_send_exit(utility_actors_[printer_id], caf::exit_reason::user_shutdown);
    runner_.run_leftovers();
  }

 private:
  actor_host& host_;
  actor_runner& runner_;
};

/// CAF's only hook on `spawn`. It is not called for the actors that CAF's library spawns, which
/// include scoped actors.
class spawn_hook final : public caf::actor_profiler {
 public:
  explicit spawn_hook(actor_host& host) noexcept : host_{host} {}

  void add_actor(const caf::local_actor& actor, const caf::local_actor*) override {
    // With a logger, which each spawn sets, CAF's calls take a lock that all threads share.
    caf::logger::set_current_actor_system(nullptr);
    if (actor.getf(caf::abstract_actor::is_detached_flag)) [[unlikely]]
      host_.adopt_detached(*static_cast<caf::local_actor*>(actor.ctrl()->get()));
  }
  void remove_actor(const caf::local_actor&) override {}
  void before_processing(const caf::local_actor&, const caf::mailbox_element&) override {}
  void after_processing(const caf::local_actor&, caf::invoke_message_result) override {}
  void before_sending(const caf::local_actor&, caf::mailbox_element&) override {}
  void before_sending_scheduled(const caf::local_actor&, caf::actor_clock::time_point,
                                caf::mailbox_element&) override {}

 private:
  actor_host& host_;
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

struct actor_host::configured_system {
  struct config : caf::actor_system_config {
    config(actor_host& host, const caf::node_id& id) : on_spawn{host} {
      profiler = &on_spawn;
      auto threads = std::make_unique<actor_threads>();
      host.threads_ = threads.get();
      thread_hooks_.push_back(std::move(threads));
      // Under any other policy, a system that closes blocks until its groups' actors have run. CAF
      // reads it for nothing else once it is given a scheduler.
      set("scheduler.policy", caf::atom("testing"));
      module_factories.emplace_back([&host, id](caf::actor_system& system) {
        caf::net::middleman::set_node(system, id);
        host.system_ = &system;
        return new coordinator{system, host};
      });
    }

    spawn_hook on_spawn;
  };

  configured_system(actor_host& host, const caf::node_id& id) : settings{host, id} {
    system.await_actors_before_shutdown(false);
  }

  config settings;
  caf::actor_system system{settings};
};

actor_host::actor_host(actor_runner& runner, runtime& face, const clock& time, timers& schedule)
    : runner_{runner}, face_{face}, timeouts_{time, schedule} {}

actor_host::~actor_host() = default;

void actor_host::open(const caf::node_id& id) {
  owned_ = std::make_unique<configured_system>(*this, id);
}

void actor_host::close() {
  owned_.reset();
}

actor_host* actor_host::find(caf::actor_system& system) noexcept {
  const caf::scheduler::abstract_coordinator& used = system.scheduler();
  return typeid(used) == typeid(coordinator) ? &static_cast<const coordinator&>(used).host()
                                             : nullptr;
}

actor_host& actor_host::of(caf::actor_system& system) {
  actor_host* const host = find(system);
  if (host == nullptr) throw error{errc::misuse, "the actor does not live in an Odeon runtime"};
  return *host;
}

void actor_host::adopt_detached(caf::local_actor& actor) {
  census_.add_unlaunched(actor);
  if (actor.getf(caf::abstract_actor::is_blocking_flag)) {
    threads().add_blocking(actor);
    return watch_blocking(actor);
  }
  auto& scheduled = static_cast<caf::scheduled_actor&>(actor);
  watch_failures(scheduled);
  detached_.adopt(scheduled);
}

void actor_host::run_exit_handlers(bool begins) {
  if (runs_exit_handlers_.exchange(begins) == begins) return;
  begins ? timeouts_.resume_sweeps() : census_.wake_ended();
}

}  // namespace odeon::detail
