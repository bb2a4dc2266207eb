// The CAF baselines: odeon-bench-caf WORKLOAD [CAF's own options, such as --scheduler.policy=...].

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>
#include <cstring>
#include <map>
#include <string_view>

#include "actor_crowds.hpp"
#include "plain_actors.hpp"
#include "process_pair.hpp"
#include "side.hpp"

namespace bench {
namespace {

constexpr const char* loopback = "127.0.0.1";

template <class T>
T value_of(caf::actor_system& system, caf::expected<T> outcome) {
  if (!outcome) throw std::runtime_error{system.render(outcome.error())};
  return std::move(*outcome);
}

void configure(caf::actor_system_config& config, std::span<char*> arguments) {
  const auto options = arguments.subspan(2);
  if (auto failure = config.parse({options.begin(), options.end()}, "/dev/null")) {
    throw std::invalid_argument{config.render(failure)};
  }
  if (!config.remainder.empty()) throw std::invalid_argument{"unknown: " + config.remainder[0]};
}

stopwatch drive(caf::actor_system& system, const caf::actor& actor) {
  const caf::scoped_actor self{system};
  stopwatch watch;
  while (const auto operations = watch.next_batch()) {
    self->request(actor, caf::infinite, operations)
        .receive(
            [](bool right) { verify(right, "every message was handled once"); },
            [&](const caf::error& failure) { throw std::runtime_error{system.render(failure)}; });
  }
  self->send_exit(actor, caf::exit_reason::user_shutdown);
  return watch;
}

template <driver Behavior, void (*Print)(const stopwatch&)>
void local(std::span<char*> arguments) {
  caf::actor_system_config config;
  configure(config, arguments);
  caf::actor_system system{config};
  Print(drive(system, system.spawn(Behavior, system.spawn(responder))));
}

void print_messages(const stopwatch& message) {
  print_rate(message);
}

void crowd(std::span<char*> arguments) {
  caf::actor_system_config config;
  configure(config, arguments);
  caf::actor_system system{config};
  print_rate(drive(system, system.spawn(crowd_leaders().at(arguments[1]))), crowd_size);
}

/// Neither process is bound: each has an I/O thread beside its workers, and may use both cores.
template <driver Behavior, void (*Print)(const stopwatch&)>
void over_tcp(std::span<char*> arguments) {
  const process_pair pair;
  caf::actor_system_config config;
  config.load<caf::io::middleman>();
  configure(config, arguments);
  caf::actor_system system{config};
  system.await_actors_before_shutdown(false);
  auto& io = system.middleman();

  const caf::actor own = system.spawn(responder);
  std::uint16_t port = value_of(system, io.publish(own, 0, loopback));
  std::memcpy(&port, pair.exchange(std::as_bytes(std::span{&port, 1})).data(), sizeof port);
  if (pair.rank() == 0) {
    Print(drive(system, system.spawn(Behavior, value_of(system, io.remote_actor(loopback, port)))));
  }
  pair.meet();
  caf::anon_send_exit(own, caf::exit_reason::user_shutdown);
  pair.join();
}

int run(std::span<char*> arguments) {
  std::map<std::string_view, void (*)(std::span<char*>)> workloads{
      {"local-latency", local<pinger, print_latency>},
      {"local-rate", local<streamer, print_messages>},
      {"tcp-latency", over_tcp<pinger, print_latency>},
      {"tcp-rate", over_tcp<streamer, print_messages>},
  };
  for (const auto& [name, leader] : crowd_leaders()) workloads[name] = crowd;
  pick_workload(workloads, arguments)(arguments);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([=] { return bench::run({argv, argv + argc}); });
}
