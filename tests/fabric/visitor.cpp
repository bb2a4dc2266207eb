// visitor TRANSPORT INTERFACE HOST:PORT COUNT: visits a server that often, each time with a fresh
// endpoint, and all under the tag 7. It dials, swaps addresses, and has one question answered. Then
// it comes once more, and sends large messages until it is killed or loses the server.

#include <odeon/fabric/endpoint.hpp>

namespace {

using namespace odeon::fabric;

constexpr tag label = 7;

class visit {
 public:
  visit(const endpoint_options& options, std::string_view name)
      : here_{endpoint::open(options).value()} {
    here_->subscribe(label, inbox_);
    server_ = here_->dial(name).value();
    const buffer address = ask(here_->address());
    if (const auto better = here_->add_peer(address.view())) server_ = *better;
  }

  buffer ask(bytes question) {
    here_->post(server_, label, question).value();
    while (inbox_.empty())
      if (!here_->progress()) here_->wait(odeon::duration::max());
    completion answer = *inbox_.pop();
    answer.status.value();
    return std::move(answer.data);
  }

  void flood() {
    const std::vector<std::byte> message(std::size_t{3} << 20);
    for (;;) {
      here_->post(server_, label, message).value();
      ask(message);
    }
  }

 private:
  completion_queue inbox_;
  std::unique_ptr<endpoint> here_;
  peer_id server_ = any_peer;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  endpoint_options options{.transports = {argv[1]}, .interface = argv[2]};
  if (options.transports.front() != "tcp") options.transports.emplace_back("tcp");
  const std::vector<std::byte> question(1000);
  for (int left = std::stoi(argv[4]); left > 0; --left) visit{options, argv[3]}.ask(question);
  visit{options, argv[3]}.flood();
}
