// Does some of everything that a trace shows.

#include <odeon/io.hpp>
#include <odeon/odeon.hpp>
#include <thread>

namespace {

using namespace std::chrono_literals;

struct odd_state {
  static constexpr const char* name = "an \"odd\"\n\\ actor \xff";
};

caf::behavior odd_actor(caf::stateful_actor<odd_state>*) {
  return {[](int number) { return number + 1; }};
}

odeon::task<> write_file(odeon::runtime& rt, std::string path) {
  const odeon::io::file out = co_await odeon::io::file::create(rt.world(), path);
  const auto numbers = co_await out.create_blob<int>("/n", {rt.size()});
  numbers.write({rt.rank()}, {1}, std::vector{rt.rank()});
  co_await out.close();
}

odeon::task<> do_everything(odeon::runtime& rt) {
  const int next = (rt.rank() + 1) % rt.size();
  const caf::actor other = co_await rt.spawn_on<odd_actor>(next);
  for (int count = 0; count < 20; ++count) co_await rt.request<int>(other, count);
  co_await rt.fork([] { std::this_thread::sleep_for(30ms); });
  const std::string past_the_soft_limit(5 << 20, 'x');
  co_await rt.post(
      next, [](const std::string&) { std::this_thread::sleep_for(1ms); }, past_the_soft_limit);
  const odeon::channel line = co_await rt.open_channel(next, odeon::qos::ack{});
  co_await line.send(other, 1);
  co_await line.close();
  co_await rt.quiesce();
}

odeon::task<int> app(odeon::runtime& rt) {
  const std::string command = rt.args()[0];
  if (command == "everything") co_await do_everything(rt);
  if (command == "file") co_await write_file(rt, rt.args()[1]);
  if (command == "rest") co_await rt.sleep(300ms);
  if (command == "calls" && rt.rank() == 0)
    for (int count = 0; count < 5000; ++count) co_await rt.rpc(1, [] {});
  if (command == "burst" && rt.rank() == 0)
    for (int count = 0; count < 100'000; ++count) co_await rt.post(1, [] {});
  if (command == "fail") {
    co_await rt.world().barrier();
    if (rt.rank() == 0) throw std::runtime_error{"planned"};
  }
  co_await rt.world().barrier();
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argv[1] != std::string_view{"embedded"}) return odeon::run(argc, argv, app);
  odeon::runtime rt{*odeon::config::from_environment()};
  odeon::start(do_everything(rt)).wait();
}
