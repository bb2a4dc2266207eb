#include "client.hpp"

#include <algorithm>
#include <deque>
#include <variant>

namespace kv {
namespace {

using namespace std::chrono_literals;

using waiter = std::variant<odeon::promise<>, odeon::promise<std::optional<std::string>>,
                            odeon::promise<bool>>;

/// The operations of one batch.
struct group {
  /// For some dozens of small ones.
  void reserve() {
    operations.reserve(4096);
    waiters.reserve(64);
  }

  std::string operations;
  std::vector<waiter> waiters;
};

void fail(waiter& who, const odeon::error& cause) {
  std::visit([&](auto& promise) { promise.set_error(cause); }, who);
}

void tell(waiter& who, const record& outcome) {
  const bool is_done = outcome.what == code::done;
  if (!is_done && outcome.what != code::missing) {
    fail(who, {odeon::errc::unavailable,
               "the key is not there, but the store has lost both copies of some keys like it"});
  } else if (auto* put = std::get_if<0>(&who)) {
    put->set_value();
  } else if (auto* get = std::get_if<1>(&who)) {
    is_done ? get->set_value(outcome.value) : get->set_value();
  } else {
    std::get<2>(who).set_value(is_done);
  }
}

/// Whether a rank or the link has ended or was full, so that the same may work in a moment.
bool may_pass(const odeon::error& failure) {
  using enum odeon::errc;
  return failure.code() == peer_lost || failure.code() == shutdown || failure.code() == overloaded;
}

}  // namespace

class client::state : public std::enable_shared_from_this<state> {
 public:
  state(odeon::runtime& rt, std::string addresses) : rt_{rt}, addresses_{std::move(addresses)} {}

  template <class T>
  odeon::future<T> queue(const record& operation) {
    check_sizes(operation.key.size(), operation.value.size());
    odeon::promise<T> made;
    odeon::future<T> outcome = made.get_future();
    add(operation, std::move(made));
    if (!std::exchange(is_sending_, true))
      static_cast<void>(odeon::start(send_all(shared_from_this())));
    return outcome;
  }

  template <class T>
  static odeon::task<T> ask(std::shared_ptr<state> self, caf::message question) {
    const odeon::options in_time{.deadline = self->rt_.now() + patience};
    const odeon::time_point limit = self->rt_.now() + patience;
    auto other_addresses = std::ranges::count(self->addresses_, ',');
    for (odeon::duration pause = 1ms;; pause = std::min<odeon::duration>(2 * pause, 200ms)) {
      try {
        if (!self->store_) co_await self->find_store(in_time);
        co_return co_await self->rt_.request<T>(self->store_, question, in_time);
      } catch (const odeon::error& failure) {
        self->store_ = nullptr;
        if (self->server_ && failure.code() == odeon::errc::unavailable && other_addresses-- > 0) {
          self->turn_to_next_address();
          continue;
        }
        // A link that has been silent for so long may never end by itself.
        if (failure.code() == odeon::errc::timed_out) self->server_.reset();
        // `connect` has tried again by itself.
        if (!self->server_ || !may_pass(failure) || self->rt_.now() + pause >= limit) throw;
      }
      co_await self->rt_.sleep(pause);
    }
  }

  [[nodiscard]] std::string transport() const { return server_ ? server_->transport() : ""; }

 private:
  /// The ranks at this one have no majority, and those at another may.
  void turn_to_next_address() {
    const std::size_t comma = addresses_.find(',');
    addresses_ = addresses_.substr(comma + 1) + ',' + addresses_.substr(0, comma);
    server_.reset();
  }

  odeon::task<> find_store(odeon::options in_time) {
    if (!server_) {
      const odeon::server reached = co_await rt_.connect(addresses_, in_time);
      server_ = reached;
    }
    const odeon::server asked = *server_;
    store_ = co_await asked.lookup(store_name, in_time);
  }

  void add(const record& operation, waiter who) {
    if (unsent_.empty() || unsent_.back().operations.size() >= full_message ||
        unsent_.back().waiters.size() == most_operations)
      unsent_.emplace_back().reserve();
    append(unsent_.back().operations, operation);
    unsent_.back().waiters.push_back(std::move(who));
  }

  static odeon::task<> send_all(std::shared_ptr<state> self) {
    while (true) {
      // Those that have had their answers, or were about to ask, go first and join the batch.
      co_await odeon::current_persona().call([] {});
      if (self->unsent_.empty()) break;
      group next = std::move(self->unsent_.front());
      self->unsent_.pop_front();
      const caf::message sent =
          caf::make_message(batch{self->id_, ++self->serial_, std::move(next.operations)});
      std::size_t told = 0;
      try {
        const std::string outcomes = co_await ask<std::string>(self, sent);
        std::string_view operations = sent.get_as<batch>(0).operations;
        for (std::string_view rest = outcomes; told < next.waiters.size(); ++told) {
          const record operation = take_record(operations);
          const record outcome = take_record(rest);
          outcome.what == code::later ? self->add(operation, std::move(next.waiters[told]))
                                      : tell(next.waiters[told], outcome);
        }
      } catch (const odeon::error& failure) {
        for (; told < next.waiters.size(); ++told) fail(next.waiters[told], failure);
      }
    }
    self->is_sending_ = false;
  }

  odeon::runtime& rt_;
  std::string addresses_;
  std::optional<odeon::server> server_;
  caf::actor store_;
  /// With the time, it differs even from that of an earlier life with the same seed.
  const std::uint64_t id_ =
      rt_.random() + static_cast<std::uint64_t>(rt_.now().time_since_epoch().count());
  std::uint64_t serial_ = 0;
  std::deque<group> unsent_;
  bool is_sending_ = false;
};

client::client(odeon::runtime& rt, std::string addresses)
    : state_{std::make_shared<state>(rt, std::move(addresses))} {}

odeon::future<> client::put(std::string_view key, std::string_view value) {
  return state_->queue<void>({code::put, key, value});
}

odeon::future<std::optional<std::string>> client::get(std::string_view key) {
  return state_->queue<std::optional<std::string>>({code::get, key});
}

odeon::future<bool> client::del(std::string_view key) {
  return state_->queue<bool>({code::del, key});
}

odeon::future<census> client::count() {
  return odeon::start(state::ask<census>(state_, caf::make_message(caf::get_atom_v)));
}

std::string client::transport() const {
  return state_->transport();
}

}  // namespace kv
