#include "transfers/tag_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "odeon/personas/detail/futures/guard.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon {

void tagged_message::refuse_size(std::size_t wanted) const {
  throw error{errc::invalid_argument,
              fmt::format("a message of {} bytes from {} is no value of {} bytes", payload_.size(),
                          detail::peer_name(peer_), wanted)};
}

namespace detail {

std::string tag_table::tag_name(std::uint64_t label) {
  if (label < tag::named) return fmt::format("tag {}", label);
  if ((label & tag::hashed) != 0) return fmt::format("the named tag whose value() is {:#x}", label);
  std::string name;
  for (label -= tag::named; label != 0; label = (label - 1) / tag::digits.size())
    name.insert(name.begin(), tag::digits[(label - 1) % tag::digits.size()]);
  return fmt::format("tag \"{}\"", name);
}

class tag_table::link_creditor final : public creditor {
 public:
  explicit link_creditor(peer_link& link) noexcept : link_{&link} {}

  void consumed(std::uint64_t cost) noexcept override {
    const std::lock_guard guard{lock_};
    if (link_ != nullptr) link_->flow.release(cost);
  }

  void close() noexcept {
    const std::lock_guard guard{lock_};
    link_ = nullptr;
  }

 private:
  spin_lock lock_;
  peer_link* link_;
};

/// One tag's messages. At most one callback is on its way to the subscriber, and takes several.
class tag_table::queue : public std::enable_shared_from_this<queue> {
 public:
  void push(tagged_message&& message, std::uint64_t receipt) {
    std::unique_lock guard{lock_};
    waiting_.push_back({std::move(message), receipt});
    call_subscriber(guard);
  }

  void attach(const std::shared_ptr<subscriber>& listener) {
    std::unique_lock guard{lock_};
    if (listener_) throw error{errc::misuse, "the tag has a subscription already"};
    listener_ = listener;
    is_called_ = false;
    if (!waiting_.empty()) call_subscriber(guard);
  }

  void detach() {
    std::unique_lock guard{lock_};
    const std::shared_ptr<subscriber> former = std::exchange(listener_, nullptr);
    const bool was_called = is_called_;
    guard.unlock();
    // An actor lives for as long as it expects a callback.
    if (former && !was_called) former->post([] {});
  }

  void close() {
    detach();
    std::deque<entry> dropped;
    const std::lock_guard guard{lock_};
    dropped.swap(waiting_);
  }

  /// The messages that wait, if nobody has subscribed.
  [[nodiscard]] std::optional<std::size_t> unclaimed() const {
    const std::lock_guard guard{lock_};
    return listener_ ? std::nullopt : std::optional{waiting_.size()};
  }

  /// How many of those came from the peers that `counts`. The sender of one with a receipt knows.
  [[nodiscard]] std::size_t unclaimed_from(const auto& counts) const {
    const std::lock_guard guard{lock_};
    if (listener_) return 0;
    return static_cast<std::size_t>(std::ranges::count_if(waiting_, [&](const entry& each) {
      return each.receipt == 0 && counts(each.message.peer());
    }));
  }

 private:
  struct entry {
    tagged_message message;
    std::uint64_t receipt;
  };

  void call_subscriber(std::unique_lock<spin_lock>& guard) {
    if (!listener_ || std::exchange(is_called_, true)) return;
    std::shared_ptr<subscriber> listener = listener_;
    guard.unlock();
    listener->post([self = shared_from_this(), listener] { self->serve(*listener); });
  }

  std::optional<entry> take_for(const subscriber& listener) {
    const std::lock_guard guard{lock_};
    if (listener_.get() != &listener || waiting_.empty()) return std::nullopt;
    std::optional<entry> first{std::move(waiting_.front())};
    waiting_.pop_front();
    return first;
  }

  void serve(subscriber& listener) {
    // Then the place's other work has its turn.
    constexpr int most_at_once = 64;
    for (int count = 0; count < most_at_once; ++count) {
      std::optional<entry> next = take_for(listener);
      if (!next) break;
      const std::shared_ptr<creditor> owed =
          next->receipt != 0 ? next->message.credit_.to() : nullptr;
      try {
        listener.call(std::move(next->message));
      } catch (...) {
        if (owed) owed->handled(next->receipt, false);
        if (owed) this_context().returned_failure = std::current_exception();
        end_turn(listener);
        throw;
      }
      if (owed) owed->handled(next->receipt, true);
    }
    end_turn(listener);
  }

  void end_turn(subscriber& listener) {
    std::unique_lock guard{lock_};
    if (listener_.get() != &listener) return;
    listener.reopen();
    is_called_ = false;
    if (!waiting_.empty()) call_subscriber(guard);
  }

  mutable spin_lock lock_;
  std::deque<entry> waiting_;
  std::shared_ptr<subscriber> listener_;
  bool is_called_ = false;
};

const std::shared_ptr<tag_table::queue>& tag_table::queue_of(std::uint64_t label) {
  if (const auto known = queues_.find(label); known != queues_.end()) return known->second;
  if (queues_.size() >= next_sweep_) {
    std::erase_if(queues_, [](const auto& each) {
      return each.second.use_count() == 1 && each.second->unclaimed() == 0;
    });
    next_sweep_ = 2 * queues_.size() + 16;
  }
  return queues_.emplace(label, std::make_shared<queue>()).first->second;
}

subscription tag_table::subscribe(tag label, std::unique_ptr<subscriber> listener) {
  std::unique_lock guard{lock_};
  const std::shared_ptr<queue> own = queue_of(label.value());
  guard.unlock();
  const std::shared_ptr<subscriber> shared = std::move(listener);
  try {
    own->attach(shared);
  } catch (const error&) {
    shared->post([] {});
    throw;
  }
  return subscription{{own.get(), [own](void*) { own->detach(); }}};
}

void tag_table::deliver(std::uint64_t label, int rank, fabric::buffer&& payload,
                        credit_note&& credit, std::uint64_t receipt) {
  std::unique_lock guard{lock_};
  const std::shared_ptr<queue> own = queue_of(label);
  guard.unlock();
  own->push({rank, std::move(payload), std::move(credit)}, receipt);
}

void tag_table::on_record(peer_link& from, fabric::bytes body, std::uint64_t cost) {
  reader in{body};
  const std::uint64_t label = in.read_size();
  if (label >> tag::bits != 0) reader::reject("a tag has too many bits");
  if (creditors_.size() <= from.ordinal()) creditors_.resize(from.ordinal() + 1);
  std::shared_ptr<link_creditor>& owed = creditors_[from.ordinal()];
  if (!owed) owed = std::make_shared<link_creditor>(from);
  deliver(label, from.rank(), net_.endpoint().buffers().copy(in.take(in.remaining())), {owed, cost},
          0);
}

void tag_table::close() {
  for (const std::shared_ptr<link_creditor>& each : creditors_)
    if (each) each->close();
  std::unique_lock guard{lock_};
  const auto all = std::exchange(queues_, {});
  guard.unlock();
  for (const auto& [label, each] : all) each->close();
}

void tag_table::describe_waits(std::vector<std::string>& waits) const {
  const std::lock_guard guard{lock_};
  for (const auto& [label, each] : queues_) {
    const std::size_t count = each->unclaimed().value_or(0);
    if (count == 0) continue;
    waits.push_back(fmt::format("a subscription for {} message with {}", count, tag_name(label)));
  }
}

void tag_table::describe_leftovers(std::vector<std::string>& left) const {
  const auto is_living_rank = [this](int peer) {
    return peer < first_external && net_.lost_link(peer) == nullptr;
  };
  const std::lock_guard guard{lock_};
  for (const auto& [label, each] : queues_)
    if (const std::size_t count = each->unclaimed_from(is_living_rank); count != 0)
      left.push_back(fmt::format("{} message{} with {}, which has no subscription", count,
                                 count == 1 ? "" : "s", tag_name(label)));
}

}  // namespace detail
}  // namespace odeon
