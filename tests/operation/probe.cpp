// A small service, its client, and the ways in which such a program can behave.

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <odeon/odeon.hpp>

namespace odeon::test {
namespace {

using namespace std::chrono_literals;

void say(std::string_view line) {
  fmt::print("{}\n", line);
  static_cast<void>(std::fflush(stdout));
}

caf::behavior adder(caf::event_based_actor* self) {
  return {[](int x) { return x + 1; },
          [self](const std::string& slow) {
            say("accepted");
            auto answer = self->make_response_promise();
            self->delayed_send(self, 500ms, 0.0);
            self->become(caf::keep_behavior, [=](double) mutable {
              answer.deliver(slow);
              self->unbecome();
            });
            return answer;
          }};
}

/// Each rank says "serving RANK PID ADDRESS".
task<> open(runtime& rt) {
  if (rt.rank() == rt.size() - 1) {
    const caf::actor own = rt.system().spawn(adder);
    rt.publish("adder", own);
    rt.publish("odd\x1b[2J\n\xff", own);
  }
  const std::string address = co_await rt.listen("127.0.0.1:0");
  say(fmt::format("serving {} {} {}", rt.rank(), ::getpid(), address));
}

task<> serve(runtime& rt) {
  co_await open(rt);
  co_await rt.serve();
  say("drained");
}

task<> linger(runtime& rt) {
  co_await serve(rt);
  co_await rt.sleep(10min);
}

task<> stop_itself(runtime& rt) {
  co_await open(rt);
  rt.stop_serving();
  co_await rt.serve();
}

task<> idle(runtime& rt) {
  say("idle");
  co_await rt.sleep(10min);
}

task<> never_all_listen(runtime& rt) {
  if (rt.rank() == 0) co_await open(rt);
  co_await idle(rt);
}

task<> deadlock(runtime& rt) {
  co_await stop_itself(rt);
  promise<> never;
  co_await never.get_future();
}

task<> ask_slowly(runtime& rt) {
  const server job = co_await rt.connect(rt.args()[1]);
  const caf::actor target = co_await job.lookup("adder");
  const std::string question = "answered";
  say(co_await rt.request<std::string>(target, question));
}

/// Leaves seven answered requests and an open channel.
task<> ask_and_stay(runtime& rt) {
  const server job = co_await rt.connect(rt.args()[1]);
  const caf::actor target = co_await job.lookup("adder");
  for (int count = 0; count < 7;) count = co_await rt.request<int>(target, count);
  const channel line = co_await rt.open_channel(job.peer(), qos::ack{});
  co_await idle(rt);
}

task<int> app(runtime& rt) {
  const std::map<std::string, task<> (*)(runtime&)> all{{"open", open},
                                                        {"serve", serve},
                                                        {"linger", linger},
                                                        {"stop_itself", stop_itself},
                                                        {"idle", idle},
                                                        {"never_all_listen", never_all_listen},
                                                        {"deadlock", deadlock},
                                                        {"ask_slowly", ask_slowly},
                                                        {"ask_and_stay", ask_and_stay}};
  co_await all.at(rt.args()[0])(rt);
  co_return 0;
}

}  // namespace
}  // namespace odeon::test

/// With the last argument `raise` or `handle_and_raise`, it gets SIGTERM after the job.
int main(int argc, char** argv) {
  const std::string_view last = argv[argc - 1];
  if (last == "handle_and_raise")
    static_cast<void>(std::signal(SIGTERM, [](int) { std::_Exit(42); }));
  const int status = odeon::run(argc, argv, odeon::test::app);
  if (last.ends_with("raise")) static_cast<void>(std::raise(SIGTERM));
  return status;
}
