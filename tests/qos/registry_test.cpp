#include <cstring>
#include <optional>

#include "qos/set_pair.hpp"

namespace odeon::qos::test {
namespace {

/// A user's own type of delivery: each message fills one record, which is written `copies` times.
class chanter final : public sender {
 public:
  explicit chanter(const half_context& context)
      : results_{context.results},
        largest_{context.record_size - sizeof(message::label)},
        copies_{context.settings.values.at("copies")} {}

  [[nodiscard]] bool has_room(std::size_t /*size*/) const noexcept override { return is_idle(); }
  [[nodiscard]] bool is_idle() const noexcept override { return left_ == 0; }
  [[nodiscard]] time_point due() const noexcept override { return is_idle() ? never : at_once; }
  void abandon(std::uint64_t /*id*/) override { left_ = 0; }
  void read(fabric::bytes /*record*/, time_point /*now*/) override {
    throw error{errc::malformed, "a chant has no answer"};
  }

  void take(const message& next) override {
    if (next.payload.size() > largest_)
      return results_.failed(next.id, {errc::too_large, "hoarse"});
    held_ = next;
    left_ = copies_;
  }

  std::size_t write(std::span<std::byte> room, time_point /*now*/) override {
    const std::size_t size = sizeof held_.label + held_.payload.size();
    if (is_idle() || room.size() < size) return 0;
    std::memcpy(room.data(), &held_.label, sizeof held_.label);
    std::ranges::copy(held_.payload, room.begin() + sizeof held_.label);
    if (--left_ == 0) results_.completed(held_.id);
    return size;
  }

 private:
  listener& results_;
  std::size_t largest_;
  std::int64_t copies_;
  message held_;
  std::int64_t left_ = 0;
};

class chant_hearer final : public receiver {
 public:
  explicit chant_hearer(const half_context& context)
      : results_{context.results}, pool_{context.pool} {}

  void read(fabric::bytes record, time_point /*now*/) override {
    std::uint64_t label = 0;
    if (record.size() < sizeof label) throw error{errc::malformed, "a chant is cut short"};
    std::memcpy(&label, record.data(), sizeof label);
    if (std::exchange(latest_, label) != label)
      results_.deliver(label, pool_.copy(record.subspan(sizeof label)), 0);
  }

 private:
  listener& results_;
  fabric::buffer_pool& pool_;
  std::optional<std::uint64_t> latest_;
};

component chant() {
  return {.type = "chant",
          .rules = {{"copies", 1, 5, 2}},
          .make_sender = [](const half_context& made) { return std::make_unique<chanter>(made); },
          .make_receiver =
              [](const half_context& made) { return std::make_unique<chant_hearer>(made); }};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(components)

BOOST_AUTO_TEST_CASE(a_user_adds_a_type) {
  set_pair ends{path::datagrams};
  ends.types_of_a.add(chant()).value();
  ends.a.set.open({"chant"}).value();
  ends.settle();
  BOOST_TEST(failed_with(ends.a.log.at(0).status, errc::refused, "unknown QoS type 'chant'"));

  ends.types_of_b.add(chant()).value();
  ends.open({"chant", {{"copies", 3}}});
  ends.a.loses = [seen = 0](fabric::bytes) mutable { return ++seen % 3 == 0; };
  ends.send(50, 5000).value();
  for (std::uint64_t i = 0; i < 20; ++i) ends.send(i, 1000).value();
  ends.a.set.close(ends.here);
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(20));
  BOOST_TEST((ends.a.outcome(19) && failed_with(ends.a.outcome(50), errc::too_large, "hoarse")));
  BOOST_TEST((ends.b.log.back().what == kind::closed && ends.a.frames >= 60));
}

BOOST_AUTO_TEST_CASE(a_maker_that_throws_refuses_the_channel) {
  set_pair ends{path::stream};
  component shy = chant();
  shy.make_receiver = [](const half_context&) -> std::unique_ptr<receiver> {
    throw error{errc::unavailable, "no ears"};
  };
  ends.types_of_a.add(chant()).value();
  ends.types_of_b.add(shy).value();
  BOOST_TEST(failed_with(ends.b.set.open({"chant"}), errc::unavailable, "no ears"));
  ends.a.set.open({"chant"}).value();
  ends.settle();
  BOOST_TEST(failed_with(ends.a.log.at(0).status, errc::refused, "no ears"));
}

BOOST_AUTO_TEST_CASE(a_bad_component_is_refused) {
  const auto adding = [](auto change) {
    component changed = chant();
    change(changed);
    return registry{}.add(changed);
  };
  constexpr errc invalid = errc::invalid_argument;
  BOOST_TEST(failed_with(adding([](auto& c) { c.type = "ack"; }), invalid, "already registered"));
  BOOST_TEST(failed_with(adding([](auto& c) { c.type = ""; }), invalid, "a name is"));
  BOOST_TEST(failed_with(adding([](auto& c) { c.make_sender = {}; }), invalid, "halves"));
  BOOST_TEST(failed_with(adding([](auto& c) { c.rules[0].name = "rate"; }), invalid, "'rate'"));
  BOOST_TEST(failed_with(adding([](auto& c) { c.rules[0].preset = 6; }), invalid, "'copies'"));
}

BOOST_AUTO_TEST_CASE(attributes_are_checked_and_filled_in) {
  const registry types;
  BOOST_TEST((types.check({"ack"}).value() == attributes(ack{})));
  BOOST_TEST((types.check({"noop"}).value() == attributes(noop{})));
  constexpr errc invalid = errc::invalid_argument;
  BOOST_TEST(failed_with(types.check({"pigeon"}), invalid, "'pigeon': expected one of ack, noop"));
  BOOST_TEST(failed_with(types.check({"noop", {{"window", 1}}}), invalid, "no attribute 'window'"));
  BOOST_TEST(failed_with(types.check(ack{.window = 0}), invalid, "from 1 to 65536, and not 0"));
  BOOST_TEST(failed_with(types.check(noop{.deadline = -1s}), invalid, "'deadline'"));
  BOOST_TEST(failed_with(set_pair{path::stream}.a.set.open(noop{.priority = 8}), invalid,
                         "open a channel to the peer: QoS attribute 'priority'"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
