// A client of probe.cpp, which shares only the name of a type with it: ADDRESS COMMAND [WORD...].

#include <fmt/format.h>

#include <odeon/odeon.hpp>
#include <odeon/runtime/status.hpp>
#include <thread>

namespace shop {

struct request {
  std::string what;
  int how_many = 0;

  friend auto inspect(auto& f, request& x) { return f(x.what, x.how_many); }
};
ODEON_MESSAGE(request, "probe.order")

}  // namespace shop

namespace {

using namespace std::chrono_literals;

void say(const std::string& line) {
  fmt::print("{}\n", line);
  if (std::fflush(stdout) != 0) throw std::runtime_error{"cannot print"};
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

odeon::task<> talk(odeon::runtime& rt, odeon::server other, caf::actor desk) {
  const shop::request wanted{"pear", 2};
  const auto answer = co_await rt.request<shop::request>(desk, wanted);
  std::string large(9 << 20, '\0');
  for (char& letter : large) letter = static_cast<char>(rt.random());
  require(co_await rt.request<std::string>(desk, large) == large, "the large text has changed");
  const odeon::channel way = co_await rt.open_channel(other.peer(), odeon::qos::ack{});
  co_await way.send(desk, 1);
  co_await way.close();
  say(fmt::format("{} {} on {}", answer.how_many, answer.what, other.transport()));
}

/// Opens that many links at once, and makes a request on each.
odeon::task<std::vector<std::pair<odeon::server, caf::actor>>> crowd(odeon::runtime& rt,
                                                                     int count) {
  std::vector<odeon::future<odeon::server>> calls;
  calls.reserve(static_cast<std::size_t>(count));
  for (int each = 0; each < count; ++each) calls.push_back(rt.connect(rt.args()[0]));
  std::vector<std::pair<odeon::server, caf::actor>> links;
  for (const odeon::future<odeon::server>& call : calls) {
    const odeon::server other = co_await call;
    links.emplace_back(other, co_await other.lookup("desk"));
  }
  for (const auto& [other, desk] : links)
    require(co_await rt.request<int>(desk, other.peer()) == other.peer() + 1, "an answer is wrong");
  co_return links;
}

/// Stays in the middle of requests until it is killed.
odeon::task<> loiter(odeon::runtime& rt, int count) {
  const auto links = co_await crowd(rt, count);
  for (const auto& [other, desk] : links)
    rt.request(desk, caf::open_atom_v, odeon::on(rt.master(), [](const odeon::result<>&) {}));
  say("ready");
  const std::string large(5 << 20, 'x');
  for (const auto end = rt.now() + 10min; rt.now() < end;)
    co_await rt.request(links[0].second, large);
}

odeon::task<> churn(odeon::runtime& rt, int count) {
  constexpr int at_once = 10;
  for (int done = 0; done < count; done += at_once)
    for (const auto links = co_await crowd(rt, at_once); const auto& [other, desk] : links)
      other.close();
}

/// Waits until the server has that many clients beside this one.
odeon::task<> await_clients(odeon::runtime& rt, odeon::server other, int count) {
  for (;; co_await rt.sleep(10ms)) {
    const odeon::job_status seen = co_await other.status();
    if (std::ranges::count(seen.ranks.at(0).peers, "client", &odeon::peer_status::role) ==
        count + 1)
      co_return;
  }
}

odeon::task<> outlive(odeon::runtime& rt, odeon::server other, caf::actor desk) {
  const std::uint64_t life = other.incarnation();
  const odeon::future<> held = rt.request(desk, caf::open_atom_v);
  say("ready");
  const odeon::result<> outcome = co_await held.result();
  require(!outcome && outcome.error().code() == odeon::errc::peer_lost, "the request did not fail");
  require(co_await rt.request<int>(co_await other.lookup("desk"), 1) == 2, "an answer is wrong");
  require(!co_await rt.request(desk, 1).result(), "the old handle works");
  say(other.incarnation() == life ? "same job" : "new job");
}

/// Leaves while the server is not looking, with more on its way than a socket holds.
odeon::task<> leave_early(odeon::runtime& rt, caf::actor desk) {
  co_await rt.post(desk, caf::idle_atom_v);
  co_await rt.sleep(100ms);
  const std::string text(10'000, 'x');
  for (int count = 0; count < 180; ++count) co_await rt.post(desk, caf::put_atom_v, text);
}

/// Asks for that many answers of 3 MiB, and computes instead of taking them. In between, it gives
/// the server a channel's frame to answer, and perhaps the order to stop.
odeon::task<> dawdle(odeon::runtime& rt, odeon::server other, caf::actor desk, int count) {
  const odeon::channel way = co_await rt.open_channel(other.peer(), odeon::qos::ack{});
  std::vector<odeon::future<>> answers;
  const auto ask_up_to = [&](int all) {
    while (std::ssize(answers) < all)
      answers.push_back(rt.request(desk, caf::get_atom_v, std::uint64_t{3 << 20}));
    rt.progress(odeon::progress_level::network);
  };
  co_await rt.post(desk, caf::idle_atom_v);
  ask_up_to(10);
  std::this_thread::sleep_for(2500ms);
  const odeon::future<> sent = way.send(desk, 1);
  std::this_thread::sleep_for(200ms);
  if (count == 10) co_await rt.post(desk, caf::close_atom_v);
  ask_up_to(count);
  std::this_thread::sleep_for(2s);
  static_cast<void>(co_await sent.result());
  int answered = 0;
  for (const odeon::future<>& each : answers) answered += co_await each.result() ? 1 : 0;
  say(answered == count ? "all" : "some");
}

odeon::task<> wait_for_ever(odeon::runtime& rt, caf::actor desk) {
  const odeon::future<> held = rt.request(desk, caf::open_atom_v);
  say("ready");
  co_await held;
}

/// The server computes, with more answers waiting for this client than a socket holds.
odeon::task<> wait_while_busy(odeon::runtime& rt, caf::actor desk) {
  odeon::promise<> all;
  for (int count = 0; count < 10; ++count)
    rt.request(desk, caf::get_atom_v, std::uint64_t{3 << 20}, all);
  rt.request(desk, caf::idle_atom_v, all);
  rt.progress(odeon::progress_level::network);
  std::this_thread::sleep_for(300ms);
  co_await all.finalize();
}

odeon::task<int> app(odeon::runtime& rt) {
  const std::string command = rt.args()[1];
  const std::string word = rt.args().size() > 2 ? rt.args()[2] : "";
  if (command == "loiter") co_await loiter(rt, std::stoi(word));
  if (command == "churn") co_await churn(rt, std::stoi(word));
  const odeon::server other = co_await rt.connect(rt.args()[0]);
  const caf::actor desk = co_await other.lookup("desk");
  if (command == "talk") co_await talk(rt, other, desk);
  if (command == "outlive") co_await outlive(rt, other, desk);
  if (command == "leave") co_await leave_early(rt, desk);
  if (command == "wait") co_await wait_for_ever(rt, desk);
  if (command == "busy") co_await wait_while_busy(rt, desk);
  if (command == "wrong") {
    co_await rt.post(desk, caf::idle_atom_v);
    co_await rt.post(desk, 1.5);
  }
  if (command == "count") say(std::to_string(co_await rt.request<int>(desk, caf::put_atom_v)));
  if (command == "dawdle") co_await dawdle(rt, other, desk, std::stoi(word));
  if (command == "log") co_await rt.request(desk, caf::update_atom_v, word);
  if (command == "stop") co_await rt.post(desk, caf::close_atom_v);
  if (command == "measure") {
    co_await await_clients(rt, other, std::stoi(word));
    say(co_await rt.request<std::string>(desk, caf::get_atom_v));
  }
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
