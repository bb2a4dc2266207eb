// Two processes that talk through odeon::fabric alone, with no launcher and no runtime. They swap
// their addresses through pipes, as any program may through whatever it has.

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

#include "odeon/fabric.hpp"

namespace {

namespace fabric = odeon::fabric;
using namespace std::chrono_literals;

constexpr fabric::tag talk = 1;

template <class Code>
Code checked(Code code, const char* call) {
  if (code < 0) throw std::system_error{errno, std::generic_category(), call};
  return code;
}

/// An address is shorter than PIPE_BUF, so it crosses a pipe in one piece.
std::vector<std::byte> swap_addresses(fabric::bytes ours, int from_other, int to_other) {
  checked(::write(to_other, ours.data(), ours.size()), "write");
  std::vector<std::byte> theirs(4096);
  const ssize_t size = checked(::read(from_other, theirs.data(), theirs.size()), "read");
  if (size == 0) throw std::runtime_error{"the other process has ended"};
  theirs.resize(static_cast<std::size_t>(size));
  return theirs;
}

/// Drives the endpoint, and sleeps while it has nothing to do.
void drive_until(fabric::endpoint& here, auto is_done) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"no answer"};
    if (!here.progress()) here.wait(1s);
  }
}

void converse(bool is_parent, const fabric::endpoint_options& options, int from_other,
              int to_other) {
  fabric::completion_queue inbox;
  const auto here = fabric::endpoint::open(options).value();
  const fabric::peer_id other =
      here->add_peer(swap_addresses(here->address(), from_other, to_other)).value();
  here->subscribe(talk, inbox);

  const auto say = [&](const std::string& text) {
    here->post(other, talk, std::as_bytes(std::span{text})).value();
  };
  const auto hear = [&] {
    drive_until(*here, [&] { return !inbox.empty(); });
    const fabric::completion heard = *inbox.pop();
    heard.status.value();
    return std::string{reinterpret_cast<const char*>(heard.data.data()), heard.size};
  };

  if (is_parent) {
    say("ping");
    const std::string answer = hear();
    std::cout << "over " << here->transport_of(other) << ": " << answer << '\n';
  } else {
    say("pong, after " + hear());
  }
  drive_until(*here, [&] { return here->is_flushed(); });
}

int run(const fabric::endpoint_options& options) {
  std::array<int, 2> down{};
  std::array<int, 2> up{};
  checked(::pipe(down.data()), "pipe");
  checked(::pipe(up.data()), "pipe");
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    ::close(down[1]);
    converse(false, options, down[0], up[1]);
    return 0;
  }
  ::close(up[1]);
  converse(true, options, up[0], down[1]);
  int status = 0;
  checked(::waitpid(child, &status, 0), "waitpid");
  return status == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App cli{"Sends a message and its answer between two processes.", "odeon-fabric-pipe"};
  cli.set_version_flag("--version", "odeon-fabric-pipe " ODEON_VERSION);
  std::string transport = "shm";
  cli.add_option("TRANSPORT", transport, "shm or ofi:PROVIDER")->capture_default_str();
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }
  fabric::endpoint_options options;
  options.transports = {transport};
  // Both processes are on this host, so nothing needs to listen on the network.
  if (transport.starts_with("ofi:tcp")) options.interface = "lo";
  try {
    return run(options);
  } catch (const std::exception& failure) {
    std::cerr << std::string{"odeon-fabric-pipe: "} + failure.what() + '\n';
    return 1;
  }
}
