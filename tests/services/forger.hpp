#pragma once

#include "odeon/actors/detail/external_peer.hpp"
#include "remote/envelope.hpp"
#include "services/served.hpp"

/// A client that writes records through its runtime's internals, past the checks of its own side.
namespace odeon::test {

inline void forge(runtime& rt, const server& other, detail::lane which, std::uint32_t kind,
                  const std::function<void(detail::writer&)>& fill) {
  detail::message_engine& net = detail::actor_rank::of(rt.system()).net();
  const detail::link_ref link = net.to_peer(other.peer());
  fabric::buffer frame =
      net.endpoint().buffers().take(sizeof(qos::frame_header) + qos::record_header_size);
  detail::writer out{frame, net.settings().max_message, &link->handles(), link->rank()};
  fill(out);
  qos::write_record_header(frame.data() + sizeof(qos::frame_header), kind, out.written());
  static_cast<void>(link->append(which, frame, false));
}

/// To the first actor that the server has handed out.
inline void forge_message(runtime& rt, const server& other,
                          const caf::mailbox_element_ptr& message) {
  forge(rt, other, detail::lane::direct, detail::message_record, [&](detail::writer& out) {
    out.write_size(1);
    detail::write_envelope(out, *message);
  });
}

template <class... Args>
caf::mailbox_element_ptr plain(Args&&... args) {
  return caf::make_mailbox_element(nullptr, caf::make_message_id(), {},
                                   std::forward<Args>(args)...);
}

/// The server ends the link for that reason, and goes on serving with the same clerk. A client that
/// `loses_work` by that fails at its end.
inline void check_cut_off(served& job, std::string_view reason,
                          const std::function<task<>(runtime&, const session&)>& offend,
                          bool loses_work = false) {
  testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const future<> held = rt.request(open.clerk, hold_atom::value);
    const time_point start = rt.now();
    co_await offend(rt, open);
    check_error(co_await held.result(), errc::peer_lost, reason);
    BOOST_TEST((rt.now() - start < 1s));
    BOOST_TEST(co_await rt.request<int>(co_await open.other.lookup("clerk 0"), 1) == 2);
  });
  loses_work ? check_error(client.wait(10min), errc::peer_lost, reason) : served::finish(client);
}

}  // namespace odeon::test
