#include "calls/dispatcher.hpp"

#include <fmt/format.h>

#include "calls/function_table.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {
namespace {

/// What a record has made ready runs before the next record, up to this much.
constexpr std::size_t continuations_between_records = 64;
/// The replies to calls of this many bytes are worth a frame of their own. If they waited for the
/// end of the turn, two ranks that ask each other would take turns at working.
constexpr std::size_t shortest_urgent_run = 512;

}  // namespace

dispatcher::dispatcher(runtime& rt, std::function<void(peer_link&, reader&)> on_collective,
                       std::function<void(const peer_link&)> on_loss)
    : rt_{rt},
      on_collective_{std::move(on_collective)},
      on_loss_{std::move(on_loss)},
      functions_{registered_functions()},
      dists_{[this] {
               host_->master().post([this] {
                 retry_waiting();
                 placed_.retry();
               });
             },
             [this](callback work) { host_->master().post(std::move(work)); }} {}

void dispatcher::serve(peer_link& from, fabric::bytes frame, bool charged) {
  const fabric::bytes records = frame.subspan(sizeof(qos::frame_header));
  const std::size_t owed = run(from, records, nullptr);
  if (charged) from.flow.release(owed + call_frame_overhead);
}

void dispatcher::serve_attached(peer_link& from, fabric::bytes frame, attachment_list&& attached) {
  const fabric::bytes records = frame.subspan(sizeof(qos::frame_header));
  from.flow.release(run_kept(from, records, attached) + call_frame_overhead);
}

[[gnu::noinline]] std::size_t dispatcher::run_kept(peer_link& from, fabric::bytes records,
                                                   attachment_list& attached) {
  return run(from, records, attached.empty() ? nullptr : &attached);
}

[[gnu::always_inline]] inline std::size_t dispatcher::run(peer_link& from, fabric::bytes records,
                                                          attachment_list* attached) {
  const std::span<const attachment> beside =
      attached != nullptr ? *attached : std::span<const attachment>{};
  const std::size_t attached_bytes = bytes_in(beside);
  message_engine& net = host_->net();
  call_site site{rt_, dists_, posts_, {.net = &net, .link = &from}, 0, master_};
  bool must_wait = !waiting_.empty() && waiting_.contains(from.rank());
  std::size_t owed = records.size() + attached_bytes;
  try {
    while (!records.empty()) {
      const std::byte* const start = records.data();
      const qos::record record = qos::take_record(records);
      if (record.kind >= first_function_record) {
        const auto size = static_cast<std::size_t>(records.data() - start);
        if (size >= net.settings().limits.hard / 4 || attached != nullptr) [[unlikely]]
          owed -= site.owed = size + attached_bytes;
        if (!must_wait && call(site, record, beside)) [[likely]] {
          site.settle();
          if (size + attached_bytes >= shortest_urgent_run && site.from.waits) [[unlikely]]
            submit_batch_for(net, from);
        } else {
          must_wait = true;
          if (std::exchange(site.owed, 0) == 0) owed -= size;
          park(from, {start, size}, attached);
        }
      } else if (record.kind == collective_record) {
        reader in{record.body, &net.handles(), from.rank()};
        on_collective_(from, in);
      } else if (record.kind >= reply_run(0)) {
        take_replies(from, record.body, record.kind - reply_run(0));
      } else {
        from.pending.take_reply(record, beside);
      }
      master_->run_ready(continuations_between_records);
    }
  } catch (const error& cause) {
    host_->engine().fail(undeliverable(from, cause));
  }
  return owed - site.kept;
}

[[gnu::always_inline]] inline bool dispatcher::call(call_site& site, const qos::record& record,
                                                    std::span<const attachment> attached) {
  const std::size_t index = record.kind - first_function_record;
  if (index >= functions_.size()) [[unlikely]]
    reader::reject("a call names no function of this program");
  for (site.next_entry = nullptr;; master_->run_ready(continuations_between_records)) {
    reader in{record.body, &site.from.net->handles(), site.from.link->rank(), attached};
    site.from.waits = false;
    try {
      if (!functions_[index](site, in)) return false;
    } catch (...) {
      site.settle();
      site.from.fail(std::current_exception());
    }
    if (site.next_entry == nullptr || site.next_entry == std::to_address(record.body.end()))
      return true;
  }
}

[[gnu::always_inline]] inline void dispatcher::take_replies(peer_link& from, fabric::bytes run,
                                                            std::size_t value_size) {
  reader in{run, &from.handles(), from.rank()};
  const auto token = decode<std::uint64_t>(in);
  const std::size_t size = in.remaining();
  if (size == value_size && size != 0) {
    from.pending.take_value(token, in);
  } else {
    from.pending.take_values(token, in.take(size), value_size);
  }
  // Each reply's continuations run before the next record does.
  master_->run_ready(size * continuations_between_records);
}

void dispatcher::park(const peer_link& from, fabric::bytes record, attachment_list* attached) {
  if (from.is_lost()) return;
  std::vector<waiting_calls>& queue = waiting_[from.rank()];
  if (queue.empty() || attached != nullptr || !queue.back().attached.empty()) queue.emplace_back();
  waiting_calls& last = queue.back();
  last.records.insert(last.records.end(), record.begin(), record.end());
  if (attached != nullptr) last.attached = std::move(*attached);
  has_waiting_.store(true);
}

/// The survivors may never make the `dist` that a lost rank's call waits for.
void dispatcher::on_loss(const peer_link& link) {
  waiting_.erase(link.rank());
  has_waiting_.store(!waiting_.empty());
  placed_.forget(link);
  on_loss_(link);
}

void dispatcher::retry_waiting() {
  // One rank at a time: a continuation that runs in between must still see that the others wait.
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    auto taken = waiting_.extract(next);
    peer_link& from = host_->net().to(taken.key());
    for (waiting_calls& each : taken.mapped())
      from.flow.release(run_kept(from, each.records, each.attached));
    next = waiting_.upper_bound(taken.key());
  }
  has_waiting_.store(!waiting_.empty());
}

void dispatcher::describe_waits(std::vector<std::string>& waits) const {
  if (const std::size_t count = posts_.count(); count != 0)
    waits.push_back(fmt::format("the end of {} posted coroutine", count));
  if (placed_.has_waiting())
    waits.emplace_back("a dist that a call to a worker or the scheduler names");
  for (const auto& [rank, records] : waiting_)
    waits.push_back(
        fmt::format("a dist that a call from rank {} names (it has made {})", rank, dists_.made()));
}

}  // namespace odeon::detail
