// lender TRANSPORT INTERFACE own|shared BYTES: reads an address from the standard input, sends that
// endpoint the key of a region under the tag 1, and then only polls, for five minutes at most.

#include <unistd.h>

#include <array>
#include <odeon/fabric/endpoint.hpp>
#include <odeon/qos/ack_repair.hpp>

int main(int argc, char** argv) {
  using namespace odeon::fabric;
  std::array<std::byte, 1024> address{};
  const ssize_t length = ::read(STDIN_FILENO, address.data(), address.size());
  if (argc != 5 || length <= 0) return 2;
  const auto here = endpoint::open({.transports = {argv[1]},
                                    .interface = argv[2],
                                    .repair = odeon::qos::ack_repair,
                                    .tcp_by_address = true})
                        .value();
  const peer_id parent =
      here->add_peer(bytes{address}.first(static_cast<std::size_t>(length))).value();
  const std::size_t size = std::stoul(argv[4]);
  std::vector<std::byte> own(std::string_view{argv[3]} == "own" ? size : 0);
  const region lent = own.empty()
                          ? here->register_memory(shared_pages::create(size).value()).value()
                          : here->register_memory(own).value();
  here->post(parent, 1, std::as_bytes(std::span{&lent.key(), 1})).value();
  const odeon::real_clock time;
  for (const auto end = time.now() + std::chrono::minutes{5}; time.now() < end;)
    if (!here->progress()) here->wait(end - time.now());
}
