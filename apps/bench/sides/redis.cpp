// The baseline of the row kv-tcp: odeon-bench-redis sleeping|spinning PATH_OF_REDIS_SERVER.
// The client writes a round with one call, and compares the replies as bytes, with no parser.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>

#include "kv_mix.hpp"
#include "server_process.hpp"
#include "side.hpp"

namespace bench {
namespace {

class loopback_socket {
 public:
  loopback_socket() { check(number_, "socket"); }
  loopback_socket(const loopback_socket&) = delete;
  loopback_socket& operator=(const loopback_socket&) = delete;
  ~loopback_socket() { close(number_); }

  /// For Redis, which takes the port 0 to mean that it has none.
  std::uint16_t bind_any_port() {
    socklen_t size = sizeof address_;
    check(bind(number_, address(), size), "bind");
    check(getsockname(number_, address(), &size), "getsockname");
    return ntohs(address_.sin_port);
  }

  void connect_to(std::uint16_t port) {
    address_.sin_port = htons(port);
    check(connect(number_, address(), sizeof address_), "connect");
    const int yes = 1;
    check(setsockopt(number_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes), "TCP_NODELAY");
  }

  /// Throws as soon as the replies differ from `expected`.
  void exchange(std::string_view commands, std::string_view expected, int flags) {
    while (!commands.empty())
      commands.remove_prefix(
          check(send(number_, commands.data(), commands.size(), MSG_NOSIGNAL), "send"));
    while (!expected.empty()) {
      const ssize_t got = recv(number_, buffer_.data(), buffer_.size(), flags);
      if (got < 0 && errno == EAGAIN) continue;
      const std::string_view replies{buffer_.data(), check(got, "recv")};
      verify(!replies.empty() && expected.starts_with(replies), "a get gives the last put");
      expected.remove_prefix(replies.size());
    }
  }

 private:
  static std::size_t check(ssize_t outcome, const char* call) {
    if (outcome < 0) throw std::system_error{errno, std::generic_category(), call};
    return static_cast<std::size_t>(outcome);
  }
  sockaddr* address() noexcept { return reinterpret_cast<sockaddr*>(&address_); }

  int number_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  std::array<char, 16'384> buffer_{};
};

void run_rounds(loopback_socket& line, int flags, kv_mix& mix, std::uint64_t count) {
  const std::string key_head = "$" + std::to_string(kv_mix::key_size) + "\r\n";
  const std::string value_head = "$" + std::to_string(kv_mix::value_size) + "\r\n";
  const std::string put = "*3\r\n$3\r\nSET\r\n" + key_head;
  const std::string get = "*2\r\n$3\r\nGET\r\n" + key_head;
  std::string commands;
  std::string replies;
  for (; count != 0; --count) {
    commands.clear();
    replies.clear();
    for (const kv_mix::operation& each : mix.next_round()) {
      commands.append(each.is_put ? put : get).append(each.key()).append("\r\n");
      (each.is_put ? commands : replies).append(value_head).append(each.value()).append("\r\n");
      if (each.is_put) replies.append("+OK\r\n");
    }
    line.exchange(commands, replies, flags);
  }
}

int measure(std::span<char*> arguments) {
  const std::map<std::string_view, int> ways{{"sleeping", 0}, {"spinning", MSG_DONTWAIT}};
  const int flags = pick_workload(ways, arguments);
  if (arguments.size() != 3) throw std::invalid_argument{"the path of redis-server must follow"};
  const std::uint16_t port = loopback_socket{}.bind_any_port();
  // With no snapshot to read or write, and no timing of each command.
  server_process server{{arguments[2], "--bind", "127.0.0.1", "--port", std::to_string(port),
                         "--dir", "/proc/self", "--save", "", "--appendonly", "no",
                         "--slowlog-log-slower-than", "-1", "--latency-tracking", "no"}};
  server.await("Ready to accept connections");
  loopback_socket line;
  line.connect_to(port);

  kv_mix mix;
  run_rounds(line, flags, mix, kv_mix::filling_rounds);
  stopwatch watch;
  while (const auto rounds = watch.next_batch()) run_rounds(line, flags, mix, rounds);
  print_figure(1e-6 * kv_mix::in_flight / watch.seconds(), "M/s");
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([&] { return bench::measure({argv, argv + argc}); });
}
