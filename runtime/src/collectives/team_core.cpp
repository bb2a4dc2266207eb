#include "collectives/team_core.hpp"

#include <fmt/format.h>

#include "collectives/schedule.hpp"
#include "collectives/team_table.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/runtime/detail/collectives/part_exchange.hpp"

namespace odeon::detail {
namespace {

/// Only a team's oldest collectives send chunks, so that their windows bound what is on the way.
constexpr std::uint64_t most_sending = 4;

part_exchange* as_part_exchange(collective& call) noexcept {
  const collective_kind kind = call.signature.kind;
  return kind == collective_kind::alltoallv || kind == collective_kind::scatter
             ? static_cast<part_exchange*>(&call)
             : nullptr;
}

bool is_data(reader in) {
  const std::uint8_t tag = in.read_byte();
  return tag == chunk_tag || tag == part_tag;
}

}  // namespace

team_core::team_core(team_table& table, team_members members, lane which, bool keeps,
                     std::shared_ptr<const plan> layout)
    : table_{table},
      net_{table.host().net()},
      master_{table.host().master().core()},
      members_{std::move(members)},
      lane_{which},
      kept_by_table_{keeps},
      longest_step_{
          std::min(longest_in_a_step, net_.settings().max_message - largest_step_heading)},
      plan_{std::move(layout)} {
  if (plan_) return;
  plan_ = std::make_shared<plan>(members_.rank, members_.size, [this](int member) {
    return net_.job().members[static_cast<std::size_t>(world_rank(member))].host;
  });
}

[[gnu::flatten]] void team_core::start(std::unique_ptr<collective> call) {
  starting_.lock();
  call->number_ = started_.load(std::memory_order_relaxed);
  count_up(started_);
  starting_.unlock();
  if (on_master()) [[likely]]
    return run(std::move(call));
  master_.post([self = shared_from_this(), call = std::move(call)]() mutable {
    self->run(std::move(call));
  });
}

/// A team may be made after a loss, and by another thread.
inline bool team_core::has_ended() {
  if (losses_reviewed_ != table_.agreements().lost().size()) [[unlikely]]
    review_losses();
  return ended_.has_value();
}

inline collective* team_core::find(std::uint64_t number) noexcept {
  return calls_.contains(number) ? calls_[number].call.get() : nullptr;
}

[[gnu::cold, gnu::noinline]] error team_core::failure_here() const {
  try {
    throw;
  } catch (const peer_failure& shared) {
    return shared.cause;
  } catch (const std::bad_alloc&) {
    return {errc::out_of_memory, fmt::format("on rank {}: there is no memory for it", net_.rank())};
  } catch (...) {
    const error cause = to_error(std::current_exception());
    return {cause.code(), fmt::format("on rank {}: {}", net_.rank(), cause.what())};
  }
}

[[gnu::always_inline]] inline void team_core::attempt(collective& call, const auto& work) {
  try {
    if (call.status) work();
  } catch (...) {
    call.status = failure_here();
  }
}

void team_core::run(std::unique_ptr<collective> started) {
  collective& call = *started;
  if (table_.closed() || has_ended()) [[unlikely]] {
    call.status = ended_.value_or(ended_early());
    return report(call);
  }
  while (calls_.next() <= call.number_) calls_.push({});
  calls_[call.number_].call = std::move(started);
  if (!kept_by_table_ && !busy_) busy_ = shared_from_this();
  if (!call.status) [[unlikely]]
    call.begin_failed();
  attempt(call, [&] {
    if (members_.size == 0) throw peer_failure{{errc::misuse, "this rank joined no team"}};
    if (const int root = call.signature.root; root < 0 || root >= members_.size)
      call.refuse(fmt::format("root {}", root));
    call.begin();
  });
  advance(call, lane_ == lane::calls && calls_.size() == 1);
}

[[gnu::flatten, gnu::noinline]] void team_core::advance(collective& call, bool may_wait) {
  for (; call.next_step < plan_->steps().size(); ++call.next_step)
    if (!take_step(call, may_wait)) return;
  leave_steps(call);
  if (!move_data(call)) return;
  if (const part_exchange* const parts = as_part_exchange(call);
      parts != nullptr && call.status && parts->awaits_parts())
    return;
  finish(call);
}

inline bool team_core::take_step(collective& call, bool may_wait) {
  using enum collective::stage;
  const plan::step& at = plan_->steps()[call.next_step];
  if (call.stage_ == before_step) {
    if (at.sends()) send(call, at);
    call.stage_ = at.receives() ? awaiting_message : moving_chunks;
    if (call.may_send_early && members_.size == 2) leave_steps(call);
  }
  if (call.stage_ == awaiting_message && !early_.empty()) {
    const int sender = world_rank(at.peer);
    if (const auto early = early_.extract({call.number_, sender})) {
      reader in{early.mapped().view(), &net_.handles(), sender};
      receive(call, in);
    }
  }
  if (may_wait && call.stage_ == awaiting_message && !call.chunks_) await_step(call);
  if (!move_data(call) || call.stage_ == awaiting_message) return false;
  if (at.receives()) attempt(call, [&] { call.absorb(at); });
  call.stage_ = before_step;
  return true;
}

inline void team_core::leave_steps(collective& call) {
  if (!std::exchange(call.is_past_steps_, true)) attempt(call, [&] { call.after_steps(); });
}

inline bool team_core::move_data(collective& call) {
  return (!call.chunks_ && early_data_.empty()) || move_chunks(call);
}

[[gnu::noinline]] bool team_core::move_chunks(collective& call) {
  bool is_over = true;
  attempt(call, [&] {
    take_early_data(call);
    if (!call.status) return;
    do {
      is_over = !call.chunks_ ||
                (call.number_ - calls_.first() < most_sending && call.chunks_->advance());
    } while (take_early_data(call));
  });
  if (call.status) return is_over;
  if (call.chunks_) call.chunks_->abort(call.status.error());
  turn_away_early_data(call.number_);
  return !call.chunks_ || !call.chunks_->is_lending();
}

inline void team_core::send(collective& call, const plan::step& at) {
  if (call.sends_bytes && lane_ == lane::calls) [[likely]] {
    fabric::bytes payload;
    attempt(call, [&] { payload = call.payload(at); });
    if (call.status && fits_a_step(payload.size())) [[likely]]
      return collective_address{net_, members_.id, call.number_}.send_step(world_rank(at.peer),
                                                                           call.signature, payload);
    return send_encoded(call, at, &payload);
  }
  send_encoded(call, at, nullptr);
}

[[gnu::noinline]] void team_core::send_encoded(collective& call, const plan::step& at,
                                               const fabric::bytes* payload) {
  send_or_fail(call, at.peer, call.status, [&](writer& out, std::size_t) {
    write_signature(out, call.signature);
    payload != nullptr ? out.write(payload->data(), payload->size()) : call.write(out, at);
  });
}

inline void team_core::receive(collective& call, reader& in) {
  call.stage_ = collective::stage::moving_chunks;
  attempt(call, [&] {
    if (const std::uint8_t tag = in.read_byte(); tag == failure_tag) [[unlikely]] {
      call.status = read_failure(in);
    } else if (const auto theirs = read_signature(tag, in); theirs != call.signature) [[unlikely]] {
      call.status = mismatch(net_.rank(), call.signature, in.peer(), theirs);
    } else {
      call.read(in, plan_->steps()[call.next_step]);
      in.expect_end();
    }
  });
}

inline void team_core::await_step(collective& call) {
  const int sender = world_rank(plan_->steps()[call.next_step].peer);
  peer_link* const from = net_.find(sender);
  if (from == nullptr || !plan_->steps()[call.next_step].is_on_this_host) return;
  table_.waiter().await(*from, [&](fabric::bytes records) __attribute__((flatten)) {
    try {
      const qos::record record = qos::take_record(records);
      reader in{record.body, &net_.handles(), sender};
      if (record.kind != collective_record || !records.empty() || in.read_size() != members_.id ||
          in.read_size() != call.number_ || is_data(in))
        return false;
      receive(call, in);
      return true;
    } catch (const error&) {
      // The master meets the same fault, and reports it.
      return false;
    }
  });
}

inline void team_core::report(collective& call) {
  if (call.chunks_) call.chunks_->withdraw();
  if (!call.status) [[unlikely]]
    call.status = failure_of(call.signature.kind, call.status.error());
  call.finish();
}

inline void team_core::finish(collective& call) {
  if (!call.status && !kept_by_table_) [[unlikely]]
    table_.expect_stray_chunks(members_.id);
  if (!early_data_.empty()) [[unlikely]]
    turn_away_early_data(call.number_);
  place& its = calls_[call.number_];
  const std::unique_ptr<collective> over = std::move(its.call);
  its.is_over = true;
  while (!calls_.empty() && calls_.front().is_over) {
    collective* const admitted = find(calls_.first() + most_sending);
    if (admitted != nullptr && admitted->chunks_) wake(*admitted);
    calls_.pop();
  }
  const std::shared_ptr<team_core> last = calls_.empty() ? std::move(busy_) : nullptr;
  report(call);
}

void team_core::on_message(int sender, reader& in) {
  if (has_ended()) [[unlikely]]
    return;
  const std::uint64_t number = in.read_size();
  if (is_data(in)) return on_data(number, sender, in);
  collective* const call = find(number);
  if (call == nullptr || call->stage_ != collective::stage::awaiting_message ||
      world_rank(plan_->steps()[call->next_step].peer) != sender)
    return keep_early(number, sender, in);
  receive(*call, in);
  advance(*call);
}

[[gnu::noinline]] void team_core::keep_early(std::uint64_t number, int sender, reader& in) {
  fabric::buffer copy = net_.endpoint().buffers().copy(in.take(in.remaining()));
  if (!early_.emplace(std::pair{number, sender}, std::move(copy)).second)
    reader::reject("a collective's message came twice");
}

[[gnu::noinline]] void team_core::on_data(std::uint64_t number, int sender, reader& in) {
  collective* const call = find(number);
  if (reader rest{in}; rest.read_byte() == chunk_tag) {
    if (const chunk_header header = read_chunk_header(rest);
        header.what >= chunk_header::kind::consumed) {
      if (call == nullptr || !call->chunks_) return;
      call->chunks_->take_answer(sender, header, rest);
      return advance(*call);
    }
  }
  if (number < calls_.first() || (calls_.contains(number) && calls_[number].is_over) ||
      (call != nullptr && !call->status)) {
    turn_away(number, sender, in);
  } else if (call != nullptr && try_take_data(*call, sender, in)) {
    advance(*call);
  } else {
    early_data_.emplace(
        number, early_data{sender, net_.endpoint().buffers().copy(in.take(in.remaining()))});
  }
}

bool team_core::try_take_data(collective& call, int sender, reader in) {
  // Nothing of a peer's is believed before its signature is.
  if (call.stage_ == collective::stage::awaiting_message) return false;
  const reader whole{in};
  bool is_taken = false;
  attempt(call, [&] {
    if (in.read_byte() == chunk_tag) {
      const chunk_header header = read_chunk_header(in);
      is_taken = call.chunks_ && call.chunks_->try_take(sender, header, in.take(in.remaining()));
    } else if (part_exchange* const parts = as_part_exchange(call); parts == nullptr) {
      reader::reject("a part belongs to a collective that has none");
    } else if (call.is_past_steps_) {
      is_taken = true;
      parts->take_part(sender, in);
    }
  });
  if (!call.status) turn_away(call.number_, sender, whole);
  return is_taken || !call.status;
}

bool team_core::take_early_data(collective& call) {
  bool has_taken = false;
  for (auto next = early_data_.lower_bound(call.number_);
       call.status && next != early_data_.end() && next->first == call.number_;) {
    const auto& [sender, message] = next->second;
    const bool is_taken =
        try_take_data(call, sender, reader{message.view(), &net_.handles(), sender});
    next = is_taken ? early_data_.erase(next) : std::next(next);
    has_taken |= is_taken;
  }
  return has_taken && call.status;
}

void team_core::turn_away(std::uint64_t number, int sender, reader in) const {
  collective_address{net_, members_.id, number}.turn_away(sender, in);
}

[[gnu::noinline]] void team_core::turn_away_early_data(std::uint64_t number) {
  const auto [first, end] = early_data_.equal_range(number);
  for (auto each = first; each != end; ++each)
    turn_away(number, each->second.sender, reader{each->second.message.view()});
  early_data_.erase(first, end);
}

bool team_core::try_take_chunk(int sender, reader& in) {
  collective* const call = find(in.read_size());
  if (call == nullptr || !call->status || !call->chunks_ ||
      call->stage_ == collective::stage::awaiting_message || in.read_byte() != chunk_tag)
    return false;
  const chunk_header header = read_chunk_header(in);
  if (header.what > chunk_header::kind::watched_data) return false;
  bool is_taken = false;
  attempt(*call,
          [&] { is_taken = call->chunks_->try_take(sender, header, in.take(in.remaining())); });
  // A chunk that has failed the collective comes again, and is then turned away.
  if (is_taken || !call->status) wake(*call);
  return is_taken;
}

[[gnu::noinline]] void team_core::wake(collective& call) {
  if (!std::exchange(call.is_woken_, true)) resume_soon(call.number_);
}

void team_core::resume_soon(std::uint64_t number) {
  master_.post([self = shared_from_this(), number] { self->resume(number); });
}

void team_core::resume(std::uint64_t number) {
  if (collective* const woken = find(number)) {
    woken->is_woken_ = false;
    advance(*woken);
  } else if (const auto found = lending_.find(number);
             found != lending_.end() && !found->second->chunks_->is_lending()) {
    report(*lending_.extract(found).mapped());
    if (lending_.empty()) busy_.reset();
  }
}

void team_core::review_losses() {
  const std::set<int>& lost = table_.agreements().lost();
  losses_reviewed_ = lost.size();
  for (int member = 0; member < members_.size && !ended_; ++member)
    if (lost.contains(world_rank(member))) return close(net_.to(world_rank(member)).refusal());
}

void team_core::close(const error& cause) {
  ended_ = cause;
  while (!calls_.empty()) {
    std::unique_ptr<collective> call = std::move(calls_.front().call);
    calls_.pop();
    if (!call) continue;
    call->status = cause;
    if (call->chunks_ && call->chunks_->is_lending()) {
      const std::uint64_t number = call->number_;
      lending_.emplace(number, std::move(call));
    } else {
      report(*call);
    }
  }
  early_.clear();
  early_data_.clear();
  if (lending_.empty()) busy_.reset();
}

void team_core::describe_waits(std::vector<std::string>& waits) const {
  const std::string team = members_.id == 0 ? "" : fmt::format(" in a team of {}", members_.size);
  for (std::uint64_t number = calls_.first(); number != calls_.next(); ++number) {
    const collective* const call = calls_[number].call.get();
    if (call == nullptr) continue;
    std::string awaited = "parts";
    if (call->next_step < plan_->steps().size()) {
      awaited = fmt::format("rank {}", world_rank(plan_->steps()[call->next_step].peer));
    } else if (const int peer = call->chunks_ ? call->chunks_->awaited() : -1; peer >= 0) {
      awaited = fmt::format("rank {}", peer);
    }
    const std::string itself =
        fmt::format("{} (collective number {}{})", name_of(call->signature.kind), number, team);
    waits.push_back(fmt::format("{} in {}", awaited, names_.find(number).value_or(itself)));
  }
}

}  // namespace odeon::detail
