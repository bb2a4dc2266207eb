// Odeon's side of the fabric rows: odeon-bench-fabric WORKLOAD [TRANSPORT].

#include <map>
#include <memory>
#include <odeon/fabric/endpoint.hpp>
#include <string>
#include <string_view>

#include "ping_pong.hpp"
#include "process_pair.hpp"

namespace bench {
namespace {

namespace fabric = odeon::fabric;

class fabric_link {
 public:
  fabric_link(const process_pair& pair, const std::string& transport) {
    fabric::endpoint_options options;
    options.transports = {transport};
    options.interface = "lo";
    options.tcp_by_address = true;
    endpoint_ = fabric::endpoint::open(options).value();
    peer_ = endpoint_->add_peer(pair.exchange(endpoint_->address())).value();
  }

  void send(words message) {
    // Copying a word is cheaper than a completion for it.
    if (message.size() == 1) return endpoint_->post(peer_, label, std::as_bytes(message)).value();
    endpoint_->send(peer_, label, std::as_bytes(message), queue_).value();
    complete();
  }

  void receive(words message) {
    endpoint_->receive(peer_, label, std::as_writable_bytes(message), queue_).value();
    complete();
  }

  void flush() {
    while (!endpoint_->is_flushed()) endpoint_->progress();
  }

 private:
  static constexpr fabric::tag label = 1;

  void complete() {
    while (queue_.empty()) endpoint_->progress();
    queue_.pop()->status.value();
  }

  fabric::completion_queue queue_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  fabric::peer_id peer_ = 0;
};

int run(std::span<char*> arguments) {
  const std::map<std::string_view, void (*)(fabric_link&, int)> workloads{
      {"latency", measure_latency},
      {"sizes", measure_sizes},
      {"bandwidth", measure_bandwidth},
  };
  const auto workload = pick_workload(workloads, arguments);
  const process_pair pair;
  bind_to_cpu(pair.rank());
  fabric_link link{pair, arguments.size() > 2 ? arguments[2] : "shm"};
  workload(link, pair.rank());
  link.flush();
  pair.meet();
  pair.join();
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([=] { return bench::run({argv, argv + argc}); });
}
