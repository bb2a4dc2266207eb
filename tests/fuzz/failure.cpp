// One member's liveness and agreement machines: pings, pongs, news, and the notes of an agreement.

#include <sodium.h>

#include "collectives/agreement.hpp"
#include "fuzz/target.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/detail/protocols/liveness.hpp"

namespace odeon::fuzz {
namespace {

using detail::agreement;
using detail::check;
using qos::liveness;

constexpr qos::job_key key{std::byte{7}};
constexpr int self = 1;
constexpr int size = 5;
constexpr duration timeout = std::chrono::seconds{16};

enum class action : std::uint8_t {
  frame,         ///< Any bytes arrive.
  signed_frame,  ///< The same, signed with the key.
  wait,          ///< That many pings go by.
  hang_up,       ///< A member's connection closes.
  doubt,         ///< This member's link to it breaks.
  begin,         ///< This member starts a round.
  note,          ///< Any note arrives.
  count
};

blob with_signature(const blob& frame) {
  std::array<unsigned char, crypto_auth_BYTES> signature{};
  crypto_auth(signature.data(), reinterpret_cast<const unsigned char*>(frame.data()), frame.size(),
              reinterpret_cast<const unsigned char*>(key.data()));
  return join(frame, signature);
}

agreement::decision take_decision(step& next) {
  agreement::decision made;
  for (int count = next.take<std::uint8_t>() % 8; count > 0; --count)
    made.lost.push_back(next.take<std::int8_t>());
  const auto flags = next.take<std::uint8_t>();
  made.objected = (flags & 1) != 0;
  made.has_majority = (flags & 2) != 0;
  return made;
}

class member_under_test final : liveness::actions, agreement::actions {
 public:
  /// False for what was refused.
  bool act(step& next) {
    bool is_honest = true;
    const auto other = [&] { return (self + 1 + (next.take<std::uint8_t>() % (size - 1))) % size; };
    switch (next.choose<action>()) {
      case action::frame:
        is_honest = watch_.read(next.rest()).has_value();
        break;
      case action::signed_frame:
        is_honest = watch_.read(with_signature(next.rest())).has_value();
        break;
      case action::wait:
        for (int pings = next.take<std::uint8_t>() % 32; pings > 0; --pings)
          watch_.tick(watch_.due());
        break;
      case action::hang_up:
        watch_.lose(static_cast<liveness::member>(other()), true);
        break;
      case action::doubt:
        watch_.doubt(static_cast<liveness::member>(other()));
        break;
      case action::begin:
        if (!std::exchange(has_begun_, true)) vote_.begin({size, {}}, false, 9);
        break;
      default:
        is_honest = take_note(other(), next);
    }
    vote_.review();
    if (const auto decided = vote_.take()) {
      check(std::exchange(has_begun_, false), "only a round that has begun is decided");
      check(std::ranges::is_sorted(decided->lost), "a decision's losses are sorted");
      for (const int rank : decided->lost) check_other(rank);
    }
    return is_honest;
  }

 private:
  static void check_other(std::int64_t rank) {
    check(rank >= 0 && rank < size && rank != self, "only another member is named");
  }

  bool take_note(int from, step& next) {
    const agreement::note said{next.take<agreement::kind>(), next.take<std::uint8_t>(),
                               take_decision(next), next.take<std::int8_t>(), take_decision(next)};
    return is_lost(from) || vote_.read(from, said);
  }

  void send(liveness::member to, fabric::bytes) override { check_other(to); }
  void on_dead(liveness::member who, liveness::evidence, bool) override {
    check_other(who);
    check(dead_.insert(static_cast<int>(who)).second, "a member dies once");
  }
  void on_shut_out(liveness::member by) override { check_other(by); }

  [[nodiscard]] bool is_lost(int rank) const override { return dead_.contains(rank); }
  void send(int to, const agreement::note&) override { check_other(to); }

  std::set<int> dead_;
  bool has_begun_ = false;
  liveness watch_{self, {0, 1, 2, 3, 4}, key, timeout, *this};
  agreement vote_{self, *this};
};

/// Keeps the frames that an honest member 0 sends to the one under test.
struct neighbour final : liveness::actions {
  void send(liveness::member to, fabric::bytes frame) override {
    if (to == self) frames.push_back(join(frame));
  }
  void on_dead(liveness::member, liveness::evidence, bool) override {}
  void on_shut_out(liveness::member) override {}

  std::vector<blob> frames;
};

}  // namespace

bool play(std::span<step> steps) {
  member_under_test member;
  bool honest = true;
  for (step& next : steps) honest &= member.act(next);
  return honest;
}

std::vector<script> seeds() {
  using u8 = std::uint8_t;
  neighbour first;
  liveness{0, {0, 1, 2, 3, 4}, key, timeout, first}.tick({});
  const blob ping = first.frames.at(0);
  const std::array<std::uint32_t, 7> news{3, 0, self, 0, 0, 0, 4};
  // The members after the one under test are 0 to 3 in a step.
  script leading;
  leading.add(action::hang_up, u8{3}).add(action::begin);
  for (const agreement::kind what : {agreement::kind::vote, agreement::kind::accept})
    for (const int from : {0, 1, 2})
      leading.add(action::note, static_cast<u8>(from), what, u8{0}, u8{0}, u8{0}, u8{0xff});
  return {script{}.add(action::frame, ping).add(action::wait, u8{20}),
          script{}.add(action::doubt, u8{3}).add(action::signed_frame, news),
          script{}
              .add(action::begin)
              .add(action::note, u8{3}, agreement::kind::tree_propose, u8{0}, u8{0}, u8{2})
              .add(action::note, u8{3}, agreement::kind::tree_decide, u8{0}, u8{0}, u8{2}),
          script{}
              .add(action::hang_up, u8{2})
              .add(action::begin)
              .add(action::note, u8{3}, agreement::kind::propose, u8{0}, u8{0}, u8{2})
              .add(action::note, u8{3}, agreement::kind::decide, u8{0}, u8{0}, u8{2}),
          leading};
}

}  // namespace odeon::fuzz
