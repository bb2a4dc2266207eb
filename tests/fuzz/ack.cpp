// Two ends of `ack_repair`: segments, ACKs, and the runs of pieces inside.

#include <deque>

#include "fuzz/frame_fate.hpp"
#include "fuzz/target.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/ack_repair.hpp"

namespace odeon::fuzz {
namespace {

using detail::check;

constexpr std::size_t datagram_size = 600;

enum class action : std::uint8_t {
  send,    ///< One end sends a message.
  pass,    ///< What it has to write meets a `frame_fate`.
  raw,     ///< Any bytes arrive there.
  repeat,  ///< An earlier datagram arrives there again.
  wait,    ///< Time passes.
  count
};

struct repair_end {
  std::unique_ptr<fabric::repair> stream;
  /// The sizes of the messages that it is owed.
  std::deque<std::size_t> expected{};
  std::vector<blob> heard{};
};

class repairs_under_test {
 public:
  /// False once an end has refused a datagram.
  bool act(step& next) {
    const action chosen = next.choose<action>();
    const std::size_t side = next.take<std::uint8_t>() % 2U;
    repair_end& mine = ends_[side];
    switch (chosen) {
      case action::send: {
        const blob message(next.take<std::uint16_t>() % fabric::repair::max_message);
        if (!mine.stream->has_room()) return true;
        mine.stream->send(pool_.copy(message));
        ends_[1 - side].expected.push_back(message.size());
        return true;
      }
      case action::pass:
        return pass(side, frame_fate{next});
      case action::raw:
        is_honest_ = false;
        return arrive(mine, next.rest());
      case action::repeat:
        return mine.heard.empty() ||
               arrive(mine, mine.heard[next.take<std::uint8_t>() % mine.heard.size()]);
      default:
        now_ += std::chrono::microseconds{1} * (std::int64_t{1} << next.take<std::uint8_t>() % 23U);
        return true;
    }
  }

  /// Returns whether nothing was damaged. If so, all must now arrive.
  bool finish() {
    if (!is_honest_) return false;
    for (int round = 0; round < 1000 && !is_flushed(); ++round) {
      now_ += std::chrono::seconds{1};
      pass(0, {});
      pass(1, {});
    }
    check(is_flushed() && ends_[0].expected.empty() && ends_[1].expected.empty(), "all arrives");
    return true;
  }

 private:
  [[nodiscard]] bool is_flushed() const {
    return ends_[0].stream->is_flushed() && ends_[1].stream->is_flushed();
  }

  bool pass(std::size_t side, frame_fate fate) {
    is_honest_ &= !fate.damages();
    blob room(datagram_size);
    for (unsigned number = 0; number < frame_fate::burst; ++number) {
      const std::size_t size = ends_[side].stream->write(room, now_);
      if (size == 0) break;
      repair_end& to = ends_[1 - side];
      const blob& datagram = to.heard.emplace_back(fate.apply(bytes{room}.first(size)));
      if (!fate.loses(number) && !arrive(to, datagram)) return false;
    }
    return true;
  }

  bool arrive(repair_end& at, const blob& datagram) {
    std::vector<fabric::buffer> arrived;
    const bool makes_sense = at.stream->read(datagram, now_, arrived);
    check(makes_sense || !is_honest_, "an honest datagram makes sense");
    for (const fabric::buffer& each : arrived) {
      check(each.size() <= fabric::repair::max_message, "a message is within the limit");
      if (!is_honest_) continue;
      check(!at.expected.empty() && at.expected.front() == each.size(),
            "messages keep their order");
      at.expected.pop_front();
    }
    return makes_sense;
  }

  fabric::buffer_pool pool_;
  std::array<repair_end, 2> ends_{
      {{qos::ack_repair(datagram_size, pool_)}, {qos::ack_repair(datagram_size, pool_)}}};
  time_point now_{std::chrono::hours{1}};
  bool is_honest_ = true;
};

}  // namespace

bool play(std::span<step> steps) {
  repairs_under_test both;
  for (step& next : steps)
    if (!both.act(next)) return false;
  return both.finish();
}

std::vector<script> seeds() {
  using byte = std::uint8_t;
  std::vector<script> all;
  for (const byte losses : {byte{0}, byte{0x12}, byte{0xff}}) {
    all.push_back(script{}
                      .add(action::send, byte{0}, std::uint16_t{10})
                      .add(action::send, byte{0}, std::uint16_t{9000})
                      .add(action::send, byte{1}, std::uint16_t{0})
                      .add(action::pass, byte{0}, losses, byte{0})
                      .add(action::pass, byte{1}, byte{0}, byte{0})
                      .add(action::wait, byte{0}, byte{13})
                      .add(action::pass, byte{0}, byte{0}, byte{0})
                      .add(action::repeat, byte{1}, byte{1})
                      .add(action::pass, byte{1}, byte{0}, byte{0}));
  }
  return all;
}

}  // namespace odeon::fuzz
