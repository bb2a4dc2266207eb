// One end of a qos link: hellos, refusals, frame headers, records and credit.

#include "odeon/qos/detail/protocols/link.hpp"

#include "fuzz/target.hpp"

namespace odeon::fuzz {
namespace {

using detail::check;

constexpr qos::peer here{.id = 0, .incarnation = 11, .may = {}};
constexpr qos::peer there{.id = 1, .incarnation = 22, .may = {}};
constexpr qos::job_key key{std::byte{7}};
constexpr qos::credit_limits limits{.soft = 1000, .hard = 4000};

enum class action : std::uint8_t {
  frame,         ///< Any bytes arrive.
  signed_hello,  ///< Any hello arrives, signed with the key.
  sealed_frame,  ///< Any records arrive, under the header that is due.
  send,          ///< This end spends credit.
  consume,       ///< The peer has finished with some of that.
  stall,         ///< Time passes, and a producer asks for relief.
  count
};

class link_under_test {
 public:
  /// False for a frame that was refused. Throws what ends the link.
  bool act(step& next) {
    switch (next.choose<action>()) {
      case action::frame:
        return arrive(next.rest());
      case action::signed_hello: {
        const auto greeting = next.take<qos::hello>();
        const auto version = next.take<std::uint16_t>();
        return arrive(qos::write_hello(greeting, key, version));
      }
      case action::sealed_frame: {
        const auto lane = next.take<std::uint8_t>();
        blob frame = join(qos::frame_header{}, next.rest());
        peer_.seal(frame, lane);
        return arrive(frame);
      }
      case action::send:
        if (link_.sending().admits()) link_.sending().charge(next.take<std::uint16_t>());
        return true;
      case action::consume:
        static_cast<void>(peer_.receiving().release(next.take<std::uint16_t>()));
        return true;
      default:
        time_.advance_to(time_.now() + std::chrono::microseconds{next.take<std::uint32_t>()});
        static_cast<void>(link_.sending().relieve(time_.now()));
        return true;
    }
  }

 private:
  bool arrive(const blob& frame) {
    const auto kind = static_cast<qos::frame_kind>(frame.empty() ? std::byte{} : frame.front());
    if (kind == qos::frame_kind::hello) return take_hello(frame);
    if (kind == qos::frame_kind::refusal) {
      const std::string reason = qos::read_refusal(frame);
      check(reason.size() < 200, "a refusal is short");
      for (const char letter : reason) check(letter >= ' ' && letter <= '~', "a refusal is text");
      return true;
    }
    take_data(frame);
    return true;
  }

  bool take_hello(const blob& frame) {
    const result<qos::hello> greeting = qos::read_hello(frame, key, here);
    if (!greeting) return false;
    check(frame == qos::write_hello(*greeting, key), "only a signed hello is read");
    if (!link_.accept_hello(*greeting)) return false;
    check(!std::exchange(proven_, true), "a link takes one hello");
    check(greeting->from == there.id && greeting->from_incarnation == there.incarnation &&
              greeting->to == here.id && greeting->to_incarnation == here.incarnation,
          "a hello names both ends");
    return true;
  }

  void take_data(const blob& frame) {
    const std::uint64_t owed = link_.sending().outstanding();
    link_.accept(frame);
    check(proven_, "no data comes before the hello");
    check(link_.sending().outstanding() <= owed, "a frame returns no more credit than was taken");

    bytes records = bytes{frame}.subspan(sizeof(qos::frame_header));
    blob again;
    while (!records.empty()) {
      const qos::record record = qos::take_record(records);
      std::array<std::byte, qos::record_header_size> header{};
      qos::write_record_header(header.data(), record.kind, record.body.size());
      again = join(again, header, record.body);
      if (link_.receiving().release(header.size() + record.body.size())) return_credit();
    }
    check(std::ranges::equal(again, bytes{frame}.subspan(sizeof(qos::frame_header))),
          "the records are the whole frame");
  }

  void return_credit() {
    blob frame(sizeof(qos::frame_header));
    link_.seal(frame, 0);
    check(link_.receiving().unreported() == 0, "a frame returns all the credit that is due");
  }

  virtual_clock time_;
  qos::link link_{here, there, limits};
  qos::link peer_{there, here, limits};
  bool proven_ = false;
};

blob record(std::uint32_t kind, std::size_t size) {
  blob whole(qos::record_header_size + size);
  qos::write_record_header(whole.data(), kind, size);
  return whole;
}

}  // namespace

bool play(std::span<step> steps) {
  link_under_test end;
  bool honest = true;
  try {
    for (step& next : steps) honest &= end.act(next);
  } catch (const error& failure) {
    check(failure.code() == errc::malformed, "a bad frame is called malformed");
    return false;
  }
  return honest;
}

std::vector<script> seeds() {
  qos::link peer{there, here, limits};
  const blob hello = peer.greet(key);
  blob frame = join(qos::frame_header{}, record(1, 8), record(qos::max_record_kind, 0));
  peer.seal(frame, 1);
  return {
      script{}.add(action::frame, hello).add(action::frame, frame),
      script{}.add(action::frame, qos::write_refusal({errc::refused, "another key"})),
      script{}
          .add(action::signed_hello, qos::read_hello(hello, key, here).value(),
               qos::protocol_version)
          .add(action::send, std::uint16_t{1500})
          .add(action::stall, std::uint32_t{0})
          .add(action::stall, std::uint32_t{200})
          .add(action::consume, std::uint16_t{700})
          .add(action::sealed_frame, std::uint8_t{2}, record(3, 300), record(4, 1))
          .add(action::sealed_frame, std::uint8_t{0}),
  };
}

}  // namespace odeon::fuzz
