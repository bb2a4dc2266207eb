// What a rank does with bytes that no honest peer sends. The tests write them through its
// internals.

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using detail::lane;
using bytes = std::vector<std::uint8_t>;

detail::message_engine& network_of(runtime& rt) {
  return detail::actor_rank::of(rt.system()).net();
}

result<int> after_forging(lane which, std::uint32_t kind, const bytes& body) {
  return try_job({}, [&](runtime& rt) -> task<> {
    if (rt.rank() == 0) {
      detail::outgoing out{network_of(rt), network_of(rt).to(1), which};
      out.write(body.data(), body.size());
      out.send(kind);
    }
    co_await rt.sleep(1s);
  });
}

void check_refused(lane which, std::uint32_t kind, const bytes& body, std::string_view reason) {
  const result<int> ended = after_forging(which, kind, body);
  check_error(ended, errc::malformed, "rank 1: a message from rank 0 could not be delivered");
  check_error(ended, errc::malformed, reason);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(bad_frames)

BOOST_AUTO_TEST_CASE(ids_are_checked_against_the_tables) {
  const bytes token(8, 7);
  check_refused(lane::calls, detail::value_reply, token, "answers no pending operation");
  check_refused(lane::direct, detail::value_reply, token, "answers no pending operation");
  check_refused(lane::calls, qos::max_record_kind, {}, "names no function");
  check_refused(lane::direct, detail::first_lane_record, {1}, "was not handed out");
  check_refused(lane::direct, qos::max_record_kind, {1}, "names no function");
  const std::uint32_t any_call = detail::remote_function<detail::do_nothing>::kind<true>;
  check_refused(lane::direct, detail::kind_for(detail::with_poller, any_call), token,
                "wrong place");
  check_refused(lane{99}, 0, {}, "unknown lane");
  check_refused(lane::calls, detail::value_reply, {1}, "runs past the end");
}

BOOST_AUTO_TEST_CASE(a_run_holds_whole_entries) {
  check_refused(lane::calls, detail::reply_run(0), {}, "runs past the end");
  check_refused(lane::calls, detail::reply_run(4), bytes(11, 0), "the wrong size");
  check_refused(lane::calls, detail::reply_run(0), bytes(8, 0), "the wrong size");
  for (const std::size_t size : {12U, 16U})
    check_refused(lane::calls, detail::reply_run(4), bytes(size, 7),
                  "answers no pending operation");
  const std::uint32_t call = detail::remote_function<std::negate<int>, int>::kind<true>;
  for (const std::size_t size : {8U, 14U})
    check_error(after_forging(lane::calls, call, bytes(size, 0)), errc::malformed,
                "the wrong size");
  // Only the master serves more than one entry.
  check_error(after_forging(lane::direct, detail::kind_for(place::scheduler, call), bytes(16, 0)),
              errc::malformed, "the wrong size");
}

BOOST_AUTO_TEST_CASE(nothing_is_believed_before_the_key_is_proved) {
  simulate(2, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) co_return co_await rt.sleep(1s);
    detail::message_engine& net = network_of(rt);
    const detail::roster::member& other = net.job().members[1];
    const fabric::peer_id route = net.endpoint().add_peer(other.address).value();
    // From a proven peer, this frame would end the job.
    const qos::frame_header header{.lane = 99};
    const auto send_frame = [&] {
      net.endpoint().post(route, net.link_tag, std::as_bytes(std::span{&header, 1})).value();
    };
    send_frame();
    qos::link forged{net.settings().self, {1, other.incarnation, {}}, net.settings().limits};
    net.endpoint().post(route, net.link_tag, forged.greet(qos::job_key{})).value();
    send_frame();
    co_await rt.sleep(1ms);
    BOOST_TEST(co_await rt.rpc(1, [] { return 5; }) == 5);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
