#include "remote/relay_receipts.hpp"

#include <mutex>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "remote/records.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

void relay_receipts::note_failed(peer_link& from, std::uint64_t client, std::string_view cause) {
  if (pool_.net().expects_departures()) return;
  outgoing out{pool_.net(), from, lane::direct};
  out.write_size(client);
  // The least `max_message` holds it.
  encode(out, cause.substr(0, 800));
  out.send(unhandled_record);
}

void relay_receipts::note_done(const peer_link& from, std::uint64_t client) {
  if (pool_.net().expects_departures()) return;
  std::unique_lock guard{lock_};
  const bool is_first = done_.empty();
  ++done_[{from.rank(), client}];
  guard.unlock();
  if (is_first)
    pool_.timers().add(pool_.now() + receipt_delay, timer_use::upkeep, [this] { send_counts(); });
}

void relay_receipts::send_counts() {
  std::unique_lock guard{lock_};
  const auto counts = std::exchange(done_, {});
  guard.unlock();
  for (const auto& [whose, count] : counts) {
    outgoing out{pool_.net(), pool_.net().to(whose.first), lane::direct};
    out.write_size(whose.second);
    out.write_size(count);
    out.send(handled_record);
  }
}

}  // namespace odeon::detail
