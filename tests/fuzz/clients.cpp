// The records that a server takes from a client that it has admitted. Whatever they hold, the job
// and its published actor go on, and the client leaves nothing behind.

#include <odeon/odeon.hpp>
#include <odeon/runtime/cluster.hpp>
#include <odeon/runtime/status.hpp>

#include "fuzz/target.hpp"
#include "remote/envelope.hpp"

namespace odeon::fuzz {
namespace {

using namespace std::chrono_literals;

caf::behavior mirror(caf::event_based_actor* self) {
  self->set_default_handler(caf::reflect);
  self->set_down_handler([](const caf::down_msg&) {});
  return {[](int number) { return number + 1; },
          [self](const caf::actor& other) {
            if (!other) return;
            self->monitor(other);
            self->request(other, 1s, 5).then([](int) {}, [](const caf::error&) {});
          }};
}

task<int> serve(runtime& rt) {
  // One actor is relayed to, and the other is not.
  rt.publish(std::to_string(rt.rank()), rt.system().spawn(mirror));
  rt.publish_tag(1);
  co_await rt.listen("server:1");
  co_await rt.serve();
  co_return 0;
}

task<int> converse(runtime& rt, std::span<step> steps, bool& is_honest, bool& is_forgotten) {
  const server other = co_await rt.connect("server:1");
  const std::array actors{co_await other.lookup("0"), co_await other.lookup("1")};
  // It is the client's actor 1, so that a record can name one that its own runtime knows of.
  co_await rt.request(actors[0], rt.system().spawn(mirror));
  detail::message_engine& net = detail::actor_rank::of(rt.system()).net();
  const detail::link_ref link = net.to_peer(other.peer());
  for (step& next : steps) {
    const auto which = next.take<detail::lane>();
    const std::uint32_t kind = next.take<std::uint32_t>() & qos::max_record_kind;
    const blob body = next.rest();
    blob header(sizeof(qos::frame_header) + qos::record_header_size);
    qos::write_record_header(&header[sizeof(qos::frame_header)], kind, body.size());
    fabric::buffer frame = net.endpoint().buffers().copy(join(header, body));
    static_cast<void>(link->append(which, frame, false));
    co_await rt.sleep(20us);
  }
  is_honest = other.is_connected();
  other.close();

  const server later = co_await rt.connect("server:1");
  for (const char* name : {"0", "1"})
    if (co_await rt.request<int>(co_await later.lookup(name), 1) != 2) co_return 1;
  co_await rt.sleep(2s);
  const job_status left = co_await later.status();
  is_forgotten = left.ranks.at(0).peers.size() == 2 && left.ranks.at(0).open_requests == 0;
  co_return 0;
}

}  // namespace

/// Each step is a record: its lane, its kind and its body.
bool play(std::span<step> steps) {
  testing::cluster job{{.ranks = 2}};
  testing::cluster client{{.ranks = 1}, job};
  job.start(serve);
  bool is_honest = false;
  bool is_forgotten = false;
  const result<int> ended =
      client.run([&](runtime& rt) { return converse(rt, steps, is_honest, is_forgotten); });
  detail::check(is_forgotten, "the server serves the next client, and has forgotten this one");
  detail::check(ended || ended.error().code() == errc::peer_lost,
                "the client fails only for the messages that it has lost");
  job.at(0).stop_serving();
  detail::check(job.wait().value() == 0, "the server ends well");
  return is_honest;
}

std::vector<script> seeds() {
  using body = std::vector<std::uint8_t>;
  constexpr auto number = static_cast<std::uint8_t>(caf::type_nr<int>::value);
  constexpr auto handle = static_cast<std::uint8_t>(caf::type_nr<caf::actor>::value);
  std::vector<script> all;
  const auto add = [&](detail::actor_record kind, const body& contents) {
    all.back().add(detail::lane::direct, kind, contents);
  };
  for (const std::uint8_t actor : body{1, 2}) {
    // A message is its actor, id, sender, stages and elements.
    all.emplace_back();
    add(detail::message_record, {actor, 0, 0, 0, 1, number, 7, 0, 0, 0});
    add(detail::watch_record, {actor});
    add(detail::tagged_record, {1, 9});
    add(detail::fence_record, {0});
    all.emplace_back();
    add(detail::message_record, {actor, 0, 0, 0, 1, handle, 1, 1});
    add(detail::drop_record, {actor, 0});
  }
  return all;
}

}  // namespace odeon::fuzz
