#include "remote/directory.hpp"

#include <algorithm>
#include <caf/actor_system.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "remote/rank_proxy.hpp"
#include "remote/records.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {
namespace {

enum handle_kind : std::uint8_t { null_handle, live_handle, expired_handle, clients_handle };

/// Long enough that a peer's steady requests reuse one proxy many times.
constexpr duration first_sweep = std::chrono::milliseconds{10};
constexpr duration rarest_sweep = std::chrono::seconds{1};
/// Keeps sweeping under 1% of a core, however many proxies there are.
constexpr duration sweep_delay_for_each_proxy = std::chrono::microseconds{5};
/// A table that has doubled and gained this many is swept at once, so that the actors which wait
/// for a sweep take the same memory however fast they are spawned.
constexpr std::size_t least_crowd = 1024;

/// Tells a peer that an actor has ended, behind that actor's last message.
void send_down(message_engine& net, peer_link& link, caf::actor_id id, const caf::error& reason) {
  outgoing out{net, link, lane::direct};
  out.write_size(id);
  encode(out, reason);
  out.send(down_record);
}

}  // namespace

[[gnu::flatten]] void directory::write(writer& out, caf::actor_control_block* actor, bool alive) {
  if (actor == nullptr) return out.write_byte(null_handle);
  if (actor->home_system != &pool_->system())
    throw error{errc::misuse, "an actor handle belongs to another actor system"};
  const name known_as{rank_in(actor->nid), actor->aid};
  if (alive && has_any_flag(*actor->get(), actor_flags::client)) {
    out.write_byte(clients_handle);
  } else {
    out.write_byte(alive ? live_handle : expired_handle);
  }
  out.write_size(static_cast<std::uint64_t>(known_as.rank));
  out.write_size(known_as.id);

  const std::lock_guard guard{lock_};
  if (!alive || closed_) return;
  out.note_pin(known_as.rank, known_as.id);
  exported* const known = exports_.find(known_as);
  exported& entry = known != nullptr ? *known : exports_.add(known_as, {actor, {}});
  const auto found = std::ranges::lower_bound(entry.holders, out.peer(), {}, &pins::holder);
  if (found != entry.holders.end() && found->holder == out.peer()) {
    ++found->count;
  } else {
    entry.holders.insert(found, {out.peer(), 1});
  }
}

int directory::read_rank(reader& in) const {
  const std::uint64_t rank = in.read_size();
  if (rank >= static_cast<std::uint64_t>(pool_->net().settings().size))
    reader::reject("an actor's rank is not in the job");
  return static_cast<int>(rank);
}

[[gnu::flatten]] caf::strong_actor_ptr directory::read(reader& in) {
  const std::uint8_t kind = in.read_byte();
  if (kind == null_handle) return nullptr;
  if (kind > clients_handle) reader::reject("an actor handle is of an unknown kind");
  const int rank = read_rank(in);
  const name actor{rank, in.read_size()};
  if (kind == expired_handle) {
    // Addresses compare by node and id, so a stand-in that has already ended will do.
    caf::strong_actor_ptr stand_in = make_proxy(actor);
    rank_proxy::from(*stand_in->get())->end(caf::exit_reason::unreachable);
    return stand_in;
  }
  if (actor.rank != pool_->net().rank())
    return import(actor, in.peer(), kind == clients_handle ? actor_flags::client : 0);
  caf::strong_actor_ptr own = find_export(pool_->net().to(in.peer()), actor.id);
  send_unpin(in.peer(), actor, pool_->net().rank(), 1);
  return own;
}

[[gnu::noinline]] caf::strong_actor_ptr directory::make_proxy(const name& actor, int flags) {
  const roster::member& owner = pool_->net().job().members[static_cast<std::size_t>(actor.rank)];
  return inline_actor::make_as<rank_proxy>(actor.id, node_id_of(actor.rank, owner.incarnation),
                                           pool_->system(), *pool_, sent_requests_.get(),
                                           actor.rank, flags);
}

caf::strong_actor_ptr directory::import(const name& actor, int giver, int flags) {
  std::unique_lock guard{lock_};
  if (closed_) return make_proxy(actor);
  imported* const known = imports_.find(actor);
  const bool is_new = known == nullptr;
  imported& entry = is_new ? imports_.add(actor, {make_proxy(actor, flags), giver, 0}) : *known;
  caf::strong_actor_ptr handle = entry.proxy;
  // One giver for each proxy keeps the chains of pins free of cycles.
  const bool kept = entry.giver == giver;
  if (kept) ++entry.count;
  guard.unlock();
  if (!kept) send_unpin(giver, actor, pool_->net().rank(), 1);
  if (!is_new) return handle;
  if (const peer_link* link = pool_->net().lost_link(actor.rank))
    rank_proxy::from(*handle->get())->lose(*link);
  plan_sweep(first_sweep);
  return handle;
}

caf::strong_actor_ptr directory::find_proxy(const name& actor) {
  const std::lock_guard guard{lock_};
  const imported* const found = imports_.find(actor);
  return found != nullptr ? found->proxy : nullptr;
}

caf::strong_actor_ptr directory::exported_to(const peer_link& from, caf::actor_id id) {
  const std::lock_guard guard{lock_};
  const exported* const found = exports_.find({pool_->net().rank(), id});
  if (found == nullptr ||
      !(from.may().any_address ||
        std::ranges::binary_search(found->holders, from.rank(), {}, &pins::holder)))
    return nullptr;
  return found->actor;
}

caf::strong_actor_ptr directory::find_export(const peer_link& from, caf::actor_id id) {
  caf::strong_actor_ptr found = exported_to(from, id);
  if (!found) reader::reject("an actor is named that was not handed out");
  return found;
}

void directory::attach(scheduler& pool) {
  pool_ = &pool;
  receipts_.emplace(pool);
  if (pool.net().settings().survives) sent_requests_ = std::make_unique<request_log>();
  for (const std::uint32_t kind : {message_record, relayed_record})
    pool_->net().set_handler(kind, std::bind_front(&directory::on_message, this));
  for (const std::uint32_t kind : {watch_record, unwatch_record, down_record, link_record,
                                   unlink_record, drop_record, unpin_record})
    pool_->net().set_handler(
        kind, [this](peer_link& from, const qos::record& record, std::uint64_t cost) {
          reader in{record.body, this, from.rank()};
          on_control(from, record.kind, in.read_size(), in);
          in.expect_end();
          from.flow.release(cost);
        });
}

[[gnu::flatten]] void directory::on_message(peer_link& from, const qos::record& record,
                                            std::uint64_t cost) {
  reader in{record.body, this, from.rank(), from.attached};
  const caf::actor_id id = in.read_size();
  const caf::strong_actor_ptr target = find_export(from, id);
  caf::mailbox_element_ptr message = record.kind == message_record
                                         ? read_envelope(in, from, cost)
                                         : read_relayed_envelope(in, from, cost, *receipts_);
  if (!message) return;
  if (sent_requests_) sent_requests_->note_arrived(id, *message);
  if (record.kind == relayed_record) expect_handler(*message);
  pool_->actors().deliver(*target->get(), std::move(message));
}

void directory::on_control(peer_link& from, std::uint32_t kind, caf::actor_id id, reader& in) {
  switch (kind) {
    case watch_record: {
      const caf::strong_actor_ptr target = find_export(from, id);
      // An earlier proxy of the same peer may have asked already.
      remove_end_hooks(*target->get(), &from);
      return add_end_hook(*target->get(), &from,
                          std::bind_front(&send_down, std::ref(pool_->net()), std::ref(from), id));
    }
    case unwatch_record:
      return remove_end_hooks(*find_export(from, id)->get(), &from);
    case down_record: {
      auto reason = decode<caf::error>(in);
      if (const caf::strong_actor_ptr ended = find_proxy({from.rank(), id}))
        rank_proxy::from(*ended->get())->end(std::move(reason));
      return;
    }
    case link_record:
    case unlink_record: {
      const caf::strong_actor_ptr target = find_export(from, id);
      const caf::strong_actor_ptr handle = read(in);
      rank_proxy* other = handle ? rank_proxy::from(*handle->get()) : nullptr;
      if (other == nullptr) reader::reject("a link names no remote actor");
      // An exit message that the other end trapped has cleared the mark, but not the link.
      if (!other->set_linked(target->address(), kind == link_record) && kind == link_record) return;
      return set_half_link(*target->get(), *other, kind == link_record);
    }
    case drop_record: {
      const int giver = read_rank(in);
      return send_unpin(giver, {pool_->net().rank(), id}, from.rank(), in.read_size());
    }
    case unpin_record: {
      const int rank = read_rank(in);
      const int holder = read_rank(in);
      return unpin({rank, id}, holder, in.read_size());
    }
    default:
      reader::reject("a record is of an unknown kind");
  }
}

[[gnu::noinline]] void directory::send_unpin(int giver, const name& actor, int holder,
                                             std::uint64_t count) {
  if (giver == pool_->net().rank()) return unpin(actor, holder, count);
  outgoing out{pool_->net(), pool_->net().to(giver), lane::direct};
  for (const std::uint64_t field : {actor.id, static_cast<std::uint64_t>(actor.rank),
                                    static_cast<std::uint64_t>(holder), count})
    out.write_size(field);
  out.send(unpin_record);
}

void directory::unpin(const name& actor, int holder, std::uint64_t count) {
  exported released;
  const std::lock_guard guard{lock_};
  if (closed_) return;
  exported* const entry = exports_.find(actor);
  if (entry == nullptr) reader::reject("an actor is released that was not handed out");
  std::vector<pins>& holders = entry->holders;
  const auto found = std::ranges::lower_bound(holders, holder, {}, &pins::holder);
  if (found == holders.end() || found->holder != holder || found->count < count)
    reader::reject("an actor is released more often than it was handed out");
  found->count -= count;
  if (found->count == 0) holders.erase(found);
  if (holders.empty()) released = exports_.take(actor);
}

void directory::lose(const peer_link& link) {
  sent_requests_->answer_all(link);
  std::map<caf::actor_id, caf::strong_actor_ptr> ended;
  {
    const std::lock_guard guard{lock_};
    for (const auto& [actor, entry] : imports_.all())
      if (actor.rank == link.rank()) ended.emplace(actor.id, entry.proxy);
  }
  for (const auto& [id, handle] : ended) rank_proxy::from(*handle->get())->lose(link);
}

std::size_t directory::sweep() {
  std::vector<std::pair<name, imported>> unused;
  std::vector<caf::strong_actor_ptr> observed;
  {
    const std::lock_guard guard{lock_};
    imports_.erase_if([&](const auto& entry) {
      const caf::strong_actor_ptr& handle = entry.second.proxy;
      // In this order, since a monitor may be added through a handle that goes at once.
      const bool has_handle = is_referred_to(*handle);
      const bool is_observed = rank_proxy::from(*handle->get())->is_observed();
      if (is_observed) observed.push_back(handle);
      if (has_handle || is_observed) return false;
      unused.emplace_back(entry);
      return true;
    });
    kept_by_sweep_ = imports_.all().size();
  }
  for (const caf::strong_actor_ptr& each : observed)
    rank_proxy::from(*each->get())->review_observers();
  for (const auto& [actor, entry] : unused) {
    if (pool_->net().lost_link(actor.rank) != nullptr) {
      send_unpin(entry.giver, actor, pool_->net().rank(), entry.count);
      continue;
    }
    outgoing out{pool_->net(), pool_->net().to(actor.rank), lane::direct};
    for (const std::uint64_t field :
         {actor.id, static_cast<std::uint64_t>(entry.giver), entry.count})
      out.write_size(field);
    out.send(drop_record);
  }
  return unused.size();
}

[[gnu::noinline]] void directory::plan_sweep(duration delay) {
  const time_point now = pool_->now();
  std::unique_lock guard{lock_};
  const bool is_crowded = imports_.all().size() >= 2 * kept_by_sweep_ + least_crowd;
  const time_point due =
      is_crowded ? now : now + delay + sweep_delay_for_each_proxy * std::ssize(imports_.all());
  if (imports_.all().empty() || due >= next_sweep_) return;
  next_sweep_ = due;
  guard.unlock();
  pool_->timers().add(due, timer_use::upkeep, [this, due, delay] {
    if (const std::lock_guard firing{lock_}; next_sweep_ != due) {
      return;  // An earlier timer has replaced this one.
    } else {
      next_sweep_ = time_point::max();
    }
    plan_sweep(sweep() != 0 ? first_sweep : std::min(2 * delay, rarest_sweep));
  });
}

std::size_t directory::export_count() const {
  const std::lock_guard guard{lock_};
  return exports_.all().size();
}

std::vector<caf::strong_actor_ptr> directory::exported_actors() const {
  std::vector<caf::strong_actor_ptr> own;
  const std::lock_guard guard{lock_};
  for (const auto& [actor, entry] : exports_.all())
    if (actor.rank == pool_->net().rank()) own.push_back(entry.actor);
  return own;
}

void directory::close() {
  std::unique_lock guard{lock_};
  closed_ = true;
  const auto released = exports_.take_all();
  const auto dropped = imports_.take_all();
  guard.unlock();
}

}  // namespace odeon::detail
