#include <array>

#include "fabric/clients_bed.hpp"
#include "fabric/memory_bed.hpp"

namespace odeon::fabric::test {
namespace {

result<> fetch(front_bed& bed, const front_bed::visitor& by, const memory_key& key,
               std::span<std::byte> into) {
  completion_queue& done = bed.new_queue();
  by.here.get(by.to_front, key, 0, into.data(), {into.size()}, done, nullptr).value();
  return bed.next(done).status;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(guarded)

ODEON_ADDRESS_CONTRACT(a_stranger_is_not_heard_and_gets_no_number) {
  endpoint_options options = ends.options();
  options.guarded = true;
  endpoint& front = ends.open(options);
  front.subscribe(7, ends.inbox);
  ends.a.post(ends.a.add_peer(front.address()).value(), 7, pattern(8, 1)).value();
  ends.drive_until([&] { return ends.kind() != ofi_under_test() || ends.a.is_flushed(); });

  const auto [there, back] = ends.join(ends.b, front);
  for (int round = 0; round < 20; ++round) {
    ends.b.post(there, 7, pattern(8, 2)).value();
    const completion in = ends.next(ends.inbox);
    BOOST_TEST_REQUIRE((in.peer == back && is_pattern(in.data.view(), 8, 2)));
  }
  BOOST_TEST(back == 0U);
  BOOST_TEST(failed_with(front.post(1, 7, bytes{}), errc::invalid_argument, "no such peer"));
}

ODEON_FRONT_CONTRACT(a_tag_without_a_subscription_loses_its_sender) {
  front_bed bed{kind};
  const front_bed::visitor caller = bed.admit();
  caller.here.post(caller.to_front, 99, pattern(8)).value();
  BOOST_TEST(failed_with(bed.loss_of(caller.number, bed.inbox), errc::malformed, "tag 99"));
  BOOST_TEST(failed_with(bed.loss_of(caller.to_front, caller.inbox), errc::peer_lost));
}

ODEON_DIAL_CONTRACT(a_caller_sends_only_small_messages_until_it_is_trusted) {
  front_bed bed{kind};
  for (const std::size_t size : {4 * kib + 1, 3 * mib}) {
    const front_bed::visitor caller = bed.dial();
    caller.here.post(caller.to_front, 7, pattern(4 * kib)).value();
    caller.here.post(caller.to_front, 7, pattern(size)).value();
    BOOST_TEST(bed.next(bed.inbox).size == 4 * kib);
    BOOST_TEST(failed_with(bed.loss_of(caller.number, bed.inbox), errc::too_large, "4096"));
    // Its number is the next caller's.
    bed.front.trust(caller.number);
    bed.front.forget(caller.number);
  }
  const front_bed::visitor caller = bed.dial();
  bed.front.trust(caller.number);
  caller.here.post(caller.to_front, 7, pattern(3 * mib)).value();
  BOOST_TEST(is_pattern(bed.next(bed.inbox).data.view(), 3 * mib));
}

ODEON_DIAL_CONTRACT(a_caller_touches_no_memory_until_it_is_trusted) {
  auto memory = pattern(8);
  std::array<std::byte, 8> into{};
  front_bed bed{kind};
  const region lent = bed.front.register_memory(memory).value();
  const front_bed::visitor caller = bed.dial();
  BOOST_TEST(failed_with(fetch(bed, caller, lent.key(), into), errc::peer_lost));
  BOOST_TEST(failed_with(bed.loss_of(caller.number, bed.inbox), errc::malformed, "one-sided"));
  BOOST_TEST(!same(into, memory));
}

ODEON_FRONT_CONTRACT(a_region_for_one_peer_is_unknown_to_the_others_and_to_its_heir) {
  auto memory = pattern(mib);
  std::vector<std::byte> into(mib);
  front_bed bed{kind};
  const front_bed::visitor owner = bed.admit();
  const front_bed::visitor other = bed.admit();
  BOOST_TEST(failed_with(bed.front.register_memory(memory, any_peer), errc::invalid_argument));
  const region lent = bed.front.register_memory(memory, owner.number).value();
  const auto is_refused = [&](const front_bed::visitor& by) {
    return failed_with(fetch(bed, by, lent.key(), into), errc::invalid_argument, "no region");
  };
  BOOST_TEST(is_refused(other));
  BOOST_TEST(owner.here.mapped(owner.to_front, lent.key()).empty());
  fetch(bed, owner, lent.key(), into).value();
  BOOST_TEST(same(into, memory));

  // Where there is a lifeline, it takes the first number that comes free.
  const front_bed::visitor spare = bed.dial();
  if (kind != "tcp" && kind != "sim") bed.front.forget(spare.number);
  bed.front.forget(owner.number);
  const front_bed::visitor heir = bed.admit();
  BOOST_TEST_REQUIRE(heir.number == owner.number);
  BOOST_TEST(is_refused(heir));
}

ODEON_FRONT_CONTRACT(a_peer_that_does_not_read_is_lost_at_the_limit_of_its_backlog) {
  front_bed bed{kind, mib};
  const front_bed::visitor reader = bed.admit();
  const front_bed::visitor idler = bed.admit();
  bed.chat(idler);
  // One message always fits, and what has left no longer counts.
  for (int round = 0; round < 2; ++round) {
    bed.front.post(reader.number, 7, pattern(6 * mib)).value();
    BOOST_TEST(bed.next(reader.inbox).size == 6 * mib);
  }

  const auto message = pattern(32 * kib);
  std::size_t posted = 0;
  while (posted < beyond_any_ring && bed.front.post(idler.number, 7, message))
    posted += message.size();
  BOOST_TEST((posted > mib / 2 && posted < beyond_any_ring));
  BOOST_TEST(failed_with(bed.front.post(idler.number, 7, bytes{}), errc::overloaded));
  BOOST_TEST(failed_with(bed.loss_of(idler.number, bed.inbox), errc::overloaded, "1048576"));
  bed.chat(reader);
}

ODEON_FRONT_CONTRACT(a_forgotten_peer_leaves_no_news_and_fails_what_was_pending) {
  const auto message = pattern(beyond_any_ring);
  std::vector<std::byte> theirs(beyond_any_ring);
  std::array<std::byte, 8> into{};
  front_bed bed{kind};
  const front_bed::visitor caller = bed.admit();
  bed.chat(caller);
  const region lent = caller.here.register_memory(theirs).value();
  completion_queue& failed = bed.new_queue();
  bed.front.send(caller.number, 8, message, failed).value();
  bed.front.receive(caller.number, 7, into, failed).value();
  bed.front.put(caller.number, lent.key(), 0, message.data(), {message.size()}, failed, nullptr)
      .value();

  bed.front.forget(caller.number);
  BOOST_TEST(failed.size() == 3U);
  while (const auto done = failed.pop()) BOOST_TEST(failed_with(done->status, errc::peer_lost));
  BOOST_TEST(failed_with(bed.front.post(caller.number, 7, bytes{}), errc::invalid_argument));
  BOOST_TEST(bed.front.is_flushed());
  bed.chat(bed.admit());
  BOOST_TEST((bed.inbox.empty() && failed.empty()));
}

BOOST_AUTO_TEST_CASE(dropping_closes_the_descriptors_and_tells_the_other_end) {
  for (const char* kind : {"shm", "tcp", addressed_tcp}) {
    two_ends ends{kind};
    ends.a.subscribe(7, ends.inbox);
    // On shm, only the ring towards `b` is open.
    ends.fence();
    const auto before = open_descriptors();
    ends.b.drop(ends.to_a, "enough");
    BOOST_TEST(open_descriptors() == before - 1, kind);
    BOOST_TEST(ends.next(ends.inbox).kind == event::peer_lost, kind);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
