// Two channel sets: frames, control messages, attributes, and the records of `noop` and `ack`.

#include <map>
#include <set>

#include "fuzz/frame_fate.hpp"
#include "fuzz/target.hpp"
#include "odeon/qos/channel_set.hpp"

namespace odeon::fuzz {
namespace {

using detail::check;
using kind = qos::channel_event::kind;

enum class action : std::uint8_t {
  // One end's user makes that call.
  open,
  send,
  cancel,
  close,
  consume,
  pass,    ///< What it has to write meets a `frame_fate`.
  raw,     ///< Any bytes arrive there.
  repeat,  ///< An earlier bare frame arrives there again.
  wait,    ///< Time passes.
  count
};

/// The first byte of an input.
enum class way : std::uint8_t { stream, datagrams, both, count };

qos::attributes attributes_from(step& next) {
  const auto choice = next.take<std::uint8_t>();
  const auto small = [&] { return std::int64_t{next.take<std::uint8_t>()}; };
  qos::ack wanted{.window = 1 + small(), .credit = 1 + 64 * small()};
  if ((choice & 2) != 0) wanted.after_handler = true;
  if ((choice & 4) != 0) wanted.retries = small() % 3;
  if ((choice & 8) != 0) wanted.deadline = std::chrono::microseconds{100 * small()};
  if ((choice & 16) != 0) wanted.rate = 100'000 * small();
  wanted.priority = choice >> 5;
  if ((choice & 1) != 0) return wanted;
  return qos::noop{wanted.priority, wanted.deadline, wanted.rate, wanted.credit};
}

/// A set, and the promises that it must keep whatever its peer says.
class set_user {
 public:
  set_user(const qos::registry& types, fabric::buffer_pool& pool, way chosen)
      : set{types,
            pool,
            {.has_stream = chosen != way::datagrams,
             .frame_size = 1000,
             .datagram_size = chosen == way::stream ? 0U : 600U,
             .max_channels = 4,
             .max_message = 30'000}},
        pool_{pool} {}

  void call(action chosen, step& next, time_point now) {
    if (chosen == action::open) {
      if (const auto opened = set.open(attributes_from(next))) living_.insert(*opened);
      return;
    }
    if (chosen == action::consume) return consume(next.take<std::uint8_t>());
    const qos::channel_id channel = next.take<std::uint8_t>() % 8U;
    if (chosen == action::close) return set.close(channel);
    if (chosen == action::cancel) {
      set.cancel(channel, next.take<std::uint8_t>());
      return;
    }
    const blob payload(next.take<std::uint16_t>() / 2U);
    if (set.send(channel, sends_, sends_, pool_.copy(payload), now)) unfinished_.insert(sends_++);
  }

  /// All that it holds. A bit of the mask says that a message had no handler.
  void consume(unsigned refusals) {
    for (const qos::channel_event& each : std::exchange(held_, {})) {
      set.consumed(each.channel, each.payload.size());
      set.handled(each.channel, each.token, (refusals & 1) == 0);
      refusals >>= 1;
    }
  }

  void listen(bool is_honest) {
    for (qos::channel_event& each : set.take_events()) {
      if (each.what == kind::accepted) living_.insert(each.channel);
      check(living_.contains(each.channel), "an event is for a channel that lives");
      if (each.what == kind::closed) living_.erase(each.channel);
      if (each.what == kind::sent) check(unfinished_.erase(each.token) == 1, "a send ends once");
      if (each.what != kind::message) continue;
      check(!is_honest || each.label >= next_label_[each.channel], "messages keep their order");
      next_label_[each.channel] = each.label + 1;
      held_.push_back(std::move(each));
    }
  }

  void close_all() {
    for (const qos::channel_id each : living_) set.close(each);
  }
  [[nodiscard]] bool is_done() const {
    return living_.empty() && unfinished_.empty() && set.is_idle();
  }

  qos::channel_set set;
  std::vector<blob> heard;

 private:
  fabric::buffer_pool& pool_;
  std::set<qos::channel_id> living_;
  std::uint64_t sends_ = 0;
  std::set<std::uint64_t> unfinished_;
  std::map<qos::channel_id, std::uint64_t> next_label_;
  std::vector<qos::channel_event> held_;
};

class sets_under_test {
 public:
  explicit sets_under_test(way chosen)
      : ends_{{{types_, pool_, chosen}, {types_, pool_, chosen}}} {}

  void act(step& next) {
    const action chosen = next.choose<action>();
    const std::size_t side = next.take<std::uint8_t>() % 2U;
    set_user& mine = ends_[side];
    if (chosen == action::pass) {
      pass(side, frame_fate{next});
    } else if (chosen == action::raw) {
      is_honest_ = false;
      arrive(mine, next.rest());
    } else if (chosen == action::repeat) {
      if (!mine.heard.empty())
        arrive(mine, mine.heard[next.take<std::uint8_t>() % mine.heard.size()]);
    } else if (chosen == action::wait) {
      now_ += std::chrono::microseconds{1} * (std::int64_t{1} << next.take<std::uint8_t>() % 23U);
    } else {
      mine.call(chosen, next, now_);
    }
    for (set_user& each : ends_) each.listen(is_honest_);
  }

  /// Returns whether nothing was damaged. If so, every channel must close by itself.
  bool finish() {
    for (int round = 0; is_honest_ && round < 2000 && !is_done(); ++round) {
      now_ += std::chrono::seconds{1};
      for (std::size_t side = 0; side < 2; ++side) {
        ends_[side].listen(true);
        ends_[side].consume(0);
        ends_[side].close_all();
        pass(side, {});
      }
    }
    for (set_user& each : ends_) {
      if (!is_honest_) each.set.fail_all({errc::shutdown, "the input has ended"});
      each.listen(is_honest_);
    }
    check(is_done(), "every operation completes");
    return is_honest_;
  }

 private:
  [[nodiscard]] bool is_done() const { return ends_[0].is_done() && ends_[1].is_done(); }

  void pass(std::size_t side, frame_fate fate) {
    is_honest_ &= !fate.damages();
    blob room(1000);
    set_user& to = ends_[1 - side];
    for (unsigned number = 0; number < frame_fate::burst; ++number) {
      const auto [size, is_bare] = ends_[side].set.write(room, now_);
      if (size == 0) return;
      const blob frame = fate.apply(bytes{room}.first(size));
      if (is_bare) to.heard.push_back(frame);
      if (!is_bare || !fate.loses(number)) arrive(to, frame);
    }
  }

  void arrive(set_user& at, const blob& frame) const {
    const result<> read = at.set.read(frame, now_);
    if (read) return;
    check(!is_honest_, "an honest frame makes sense");
    check(read.error().code() == errc::malformed || read.error().code() == errc::too_large,
          "a bad frame is called malformed or too large");
  }

  qos::registry types_;
  fabric::buffer_pool pool_;
  std::array<set_user, 2> ends_;
  time_point now_{std::chrono::hours{1}};
  bool is_honest_ = true;
};

script conversation(way chosen, std::uint8_t type) {
  using byte = std::uint8_t;
  script made;
  const auto exchange = [&](byte losses) {
    made.add(action::pass, byte{0}, losses, byte{0}).add(action::pass, byte{1}, byte{0}, byte{0});
  };
  made.add(chosen).add(action::open, byte{0}, type, byte{8}, byte{100}, byte{1}, byte{50});
  exchange(0);
  for (const int size : {20, 6000, 0, 9000})
    made.add(action::send, byte{0}, byte{1}, static_cast<std::uint16_t>(size));
  made.add(action::send, byte{1}, byte{1}, std::uint16_t{100});
  exchange(2);
  made.add(action::cancel, byte{0}, byte{1}, byte{1})
      .add(action::consume, byte{1}, byte{2})
      .add(action::repeat, byte{1}, byte{1})
      .add(action::wait, byte{0}, byte{13});
  exchange(0);
  made.add(action::close, byte{0}, byte{1}).add(action::consume, byte{0}, byte{0});
  exchange(0);
  exchange(0);
  return made;
}

}  // namespace

bool play(std::span<step> steps) {
  if (steps.empty()) return true;
  sets_under_test both{steps.front().choose<way>()};
  for (step& next : steps.subspan(1)) both.act(next);
  return both.finish();
}

std::vector<script> seeds() {
  std::vector<script> all;
  for (const way chosen : {way::stream, way::datagrams, way::both})
    for (const int type : {0, 1, 3, 13, 16})
      all.push_back(conversation(chosen, static_cast<std::uint8_t>(type)));
  return all;
}

}  // namespace odeon::fuzz
