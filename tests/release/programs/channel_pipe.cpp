// Two processes with an acknowledged channel between them, from odeon::fabric and odeon::qos alone.
// They swap their addresses through a pair of sockets.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cerrno>
#include <chrono>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "odeon/qos.hpp"

namespace {

namespace fabric = odeon::fabric;
namespace qos = odeon::qos;
using namespace std::chrono_literals;
using kind = qos::channel_event::kind;

constexpr std::uint64_t message_count = 10'000;

template <class Code>
Code checked(Code code, const char* call) {
  if (code < 0) throw std::system_error{errno, std::generic_category(), call};
  return code;
}

fabric::peer_id meet(fabric::endpoint& here, int socket) {
  checked(::send(socket, here.address().data(), here.address().size(), MSG_NOSIGNAL), "send");
  std::vector<std::byte> theirs(4096);
  const ssize_t size = checked(::recv(socket, theirs.data(), theirs.size(), 0), "recv");
  if (size == 0) throw std::runtime_error{"the other process has ended"};
  return here.add_peer(std::span{theirs}.first(static_cast<std::size_t>(size))).value();
}

std::string text_of(std::uint64_t number) {
  return "message " + std::to_string(number);
}

/// What one end has seen.
struct tally {
  void count(const qos::channel_event& event) {
    const std::string_view text{reinterpret_cast<const char*>(event.payload.data()),
                                event.payload.size()};
    if (event.what == kind::sent && event.status) ++good;
    if (event.what == kind::message && event.label == good && text == text_of(good)) ++good;
    if (event.what == kind::closed) is_closed = true;
    // Once all has arrived, it does not matter who leaves first.
    if (!event.status && status && good != message_count) status = event.status;
  }

  std::uint64_t good = 0;
  bool is_closed = false;
  odeon::result<> status;
};

void converse(bool is_sender, const fabric::endpoint_options& options, int socket) {
  tally seen;
  qos::channel_driver driver{
      fabric::endpoint::open(options).value(),
      [&](fabric::peer_id, qos::channel_event& event) { seen.count(event); }};
  const fabric::peer_id other = meet(driver.endpoint(), socket);

  if (is_sender) {
    qos::channel_set& channels = driver.channels(other);
    const qos::channel_id channel = channels.open(qos::ack{.window = 256}).value();
    for (std::uint64_t number = 0; number < message_count; ++number) {
      const std::string text = text_of(number);
      fabric::buffer payload = driver.endpoint().buffers().copy(std::as_bytes(std::span{text}));
      channels.send(channel, /*token=*/number, /*label=*/number, std::move(payload), driver.now())
          .value();
    }
    channels.close(channel);
  }

  const odeon::time_point deadline = driver.now() + 30s;
  while (!seen.is_closed || !driver.is_flushed()) {
    if (driver.now() > deadline) throw std::runtime_error{"no answer"};
    if (!driver.progress()) driver.wait(1s);
  }
  seen.status.value();
  if (seen.good != message_count) throw std::runtime_error{"a message is missing"};
  if (is_sender) {
    std::cout << "over " << driver.endpoint().transport_of(other) << ": " << seen.good
              << " messages were acknowledged\n";
  }
}

int run(const fabric::endpoint_options& options) {
  std::array<int, 2> sockets{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets.data()), "socketpair");
  const pid_t child = checked(::fork(), "fork");
  const bool is_parent = child != 0;
  ::close(sockets[is_parent ? 1 : 0]);
  converse(is_parent, options, sockets[is_parent ? 0 : 1]);
  int status = 0;
  if (is_parent) checked(::waitpid(child, &status, 0), "waitpid");
  return status == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App cli{"Sends acknowledged messages between two processes.", "odeon-channel-pipe"};
  cli.set_version_flag("--version", "odeon-channel-pipe " ODEON_VERSION);
  std::string transport = "ofi:udp";
  cli.add_option("TRANSPORT", transport, "shm or ofi:PROVIDER")->capture_default_str();
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }
  // Both processes are on this host, so nothing needs to listen on the network.
  const bool is_ip = transport.starts_with("ofi:tcp") || transport.starts_with("ofi:udp");
  try {
    return run(
        {.transports = {transport}, .interface = is_ip ? "lo" : "", .repair = qos::ack_repair});
  } catch (const std::exception& failure) {
    std::cerr << std::string{"odeon-channel-pipe: "} + failure.what() + '\n';
    return 1;
  }
}
