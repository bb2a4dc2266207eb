#include "services/dialer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "odeon/fabric/in_quotes.hpp"
#include "services/heartbeat.hpp"
#include "services/open_endpoint.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

constexpr duration first_redial = std::chrono::milliseconds{10};
constexpr duration rarest_redial = std::chrono::seconds{1};

error closed_by_client() {
  return {errc::peer_lost, "the client has closed the link"};
}

constexpr int beats_in_a_timeout = 4;

/// How long a server may be silent, or 0 for any time.
duration silence_allowed(const config& settings) {
  if (settings.failure_timeout == duration::zero()) return {};
  return std::max(settings.failure_timeout, beats_in_a_timeout * heartbeat::shortest_interval);
}

/// Whether another attempt could end otherwise.
bool may_pass(const error& cause) noexcept {
  return is_departure(cause) || cause.code() == errc::timed_out;
}

}  // namespace

struct dialer::prepared {
  std::unique_ptr<fabric::endpoint> endpoint;
  std::string address;
  std::size_t choices;
  std::optional<qos::job_key> key;
};

/// One attempt, and the link that it leads to.
class dialer::call final : public session {
 public:
  call(service_endpoint& at, fabric::peer_id line, dialer& owner,
       const std::optional<qos::job_key>& key)
      : session{at, line},
        trying_{owner.shared_from_this()},
        owner_{trying_},
        applicant_{key, draw_challenge(services_),
                   std::chrono::floor<std::chrono::milliseconds>(
                       silence_allowed(services_.settings()) / beats_in_a_timeout)},
        has_key_{key.has_value()} {
    say(applicant_.knock());
  }

 private:
  void on_step(fabric::bytes frame) override {
    if (!std::exchange(has_proved_, true)) {
      if (!has_key_) require_same_user("server");
      const bool offers = !services_.is_simulated();
      return say(
          applicant_.prove(frame, offers ? service_endpoint_.endpoint().address() : fabric::bytes{})
              .value());
    }
    const qos::detail::welcome greeting = applicant_.read_welcome(frame).value();
    if (!greeting.address.empty() && !upgrade(greeting.address)) {
      trying_->may_upgrade_ = false;
      throw error{errc::peer_lost, "the transport that it chose does not reach it"};
    }
    incarnation_ = greeting.terms.incarnation;
    external_terms terms;
    terms.key = applicant_.link_key();
    terms.max_message = greeting.terms.max_message;
    terms.queue = greeting.terms.queue;
    open_link(std::move(terms));
  }

  void on_ready() override {
    if (const duration allowed = silence_allowed(services_.settings()); allowed != duration::zero())
      watch_silence(allowed);
    std::exchange(trying_, nullptr)->on_linked(link(), incarnation_);
  }

  void on_over(const error& cause, bool /*is_ours*/) override {
    if (!trying_) return;
    // Two NICs need not be on one fabric.
    if (link() && link()->transport() == "ofi:verbs" && services_.settings().transport == "auto") {
      trying_->may_upgrade_ = false;
      services_.log().write(
          log_level::warning, -1,
          fmt::format("ofi:verbs does not reach {}, so TCP is used: {}", address(), cause.what()));
    }
    std::exchange(trying_, nullptr)->on_failure(cause);
  }

  void on_undelivered(const error& cause) override { services_.fail_at_exit(cause); }

  void on_question(std::uint64_t /*token*/, reader& /*in*/) override {
    reader::reject("a server asks no questions");
  }
  [[nodiscard]] bool takes_tag(std::uint64_t /*label*/) const override { return true; }
  [[nodiscard]] bool is_wanted() const override { return !owner_.expired(); }

  /// Until the link opens.
  std::shared_ptr<dialer> trying_;
  std::weak_ptr<dialer> owner_;
  qos::detail::applicant applicant_;
  std::uint64_t incarnation_ = 0;
  bool has_key_;
  bool has_proved_ = false;
};

dialer::dialer(rank_services& services, std::string_view addresses)
    : services_{services}, text_{fabric::in_quotes(addresses)} {
  for (const auto part : std::views::split(addresses, ',')) {
    std::string address{part.begin(), part.end()};
    std::erase(address, ' ');
    addresses_.push_back(std::move(address));
  }
  if (addresses_.empty() || std::ranges::count(addresses_, "") != 0)
    throw error{errc::invalid_argument,
                fmt::format("cannot connect to {}: an address is empty", text_)};
}

dialer::latest_link dialer::latest() const {
  const std::lock_guard guard{lock_};
  return latest_;
}

void dialer::with_link(time_point limit, waiter then) {
  services_.later(
      {}, [self = shared_from_this(), limit, then = std::move(then),
           busy = services_.expect_input()]() mutable { self->add(limit, std::move(then)); });
}

void dialer::add(time_point limit, waiter then) {
  if (is_closed_)
    return then(error{errc::shutdown, fmt::format("the link to {} was closed", text_)});
  if (const auto link = latest().link; link && !link->is_ending()) return then(link);
  waiters_.emplace_back(limit, std::move(then));
  if (std::exchange(is_trying_, true)) return;
  failures_in_a_row_ = 0;
  try_next();
}

void dialer::try_next() {
  if (is_closed_ || services_.is_leaving()) return on_failure(ended_early());
  services_.needs().run_blocking([self = shared_from_this(), turn = turn_,
                                  may_upgrade = may_upgrade_, busy = services_.expect_input()] {
    auto ready = attempt<prepared>([&] { return self->prepare(turn, may_upgrade); });
    self->services_.later({}, [self, busy, ready = std::move(ready)]() mutable {
      const result<> begun = attempt<void>([&] { self->dial(std::move(ready).value()); });
      if (!begun) self->on_failure(begun.error());
    });
  });
}

dialer::prepared dialer::prepare(std::size_t turn, bool may_upgrade) const {
  const std::optional<qos::job_key> key = load_service_key(services_);
  std::vector<std::string> numeric;
  std::optional<error> unknown;
  for (const std::string& each : addresses_) {
    const auto found =
        attempt<std::vector<std::string>>([&] { return resolve_service(services_, each); });
    if (found) numeric.insert(numeric.end(), found->begin(), found->end());
    if (!found) unknown = found.error();
  }
  if (numeric.empty()) throw error{*unknown};
  const std::string& address = numeric[turn % numeric.size()];
  return {open_client_endpoint(services_, address, may_upgrade), address, numeric.size(), key};
}

void dialer::dial(prepared ready) {
  if (is_closed_ || services_.is_leaving()) throw ended_early();
  choices_ = ready.choices;
  // An address that is silent must leave time for the others.
  constexpr duration least_time = std::chrono::seconds{1};
  const duration left = std::ranges::max(waiters_ | std::views::keys) - services_.now();
  const duration allowed =
      std::clamp(left / static_cast<duration::rep>(choices_), least_time, session::admission_time);
  const fabric::peer_id line = ready.endpoint->dial(ready.address).value();
  service_endpoint& own = services_.add_endpoint(std::move(ready.endpoint));
  const auto made = std::make_shared<call>(own, line, *this, ready.key);
  own.keep(made);
  made->limit_time(allowed, {errc::timed_out, "it does not answer"});
}

void dialer::on_linked(const std::shared_ptr<external_peer>& link, std::uint64_t incarnation) {
  if (is_closed_) {
    link->dismiss(closed_by_client());
    return on_failure(ended_early());
  }
  is_trying_ = false;
  {
    const std::lock_guard guard{lock_};
    latest_ = {link, incarnation};
  }
  for (const auto& [limit, then] : std::exchange(waiters_, {})) then(link);
}

void dialer::on_failure(const error& cause) {
  ++turn_;
  const std::size_t rounds = ++failures_in_a_row_ / choices_;
  const bool ends_round = failures_in_a_row_ % choices_ == 0;
  const bool is_final = !may_pass(cause) || is_closed_ || services_.is_leaving();
  const error named{cause.code(), fmt::format("cannot connect to {}: {}", text_, cause.what())};
  // Each address gets one try, however short the time.
  const time_point now = services_.now();
  const auto has_time = [&](const auto& each) {
    return !is_final && (rounds == 0 || each.first > now);
  };
  const auto all = std::exchange(waiters_, {});
  std::ranges::copy_if(all, std::back_inserter(waiters_), has_time);
  for (const auto& each : all)
    if (!has_time(each)) each.second(named);
  is_trying_ = !waiters_.empty();
  if (!is_trying_) return;

  duration pause{};
  if (ends_round) {
    // Half of it is random, so that the clients of a server that restarts do not come together.
    const duration half =
        std::min(first_redial * (1 << std::min<std::size_t>(rounds - 1, 10)), rarest_redial) / 2;
    pause = half + duration{services_.needs().random() % static_cast<std::uint64_t>(half.count())};
    pause = std::min(pause, std::ranges::min(waiters_ | std::views::keys) - now);
  }
  services_.later(
      pause, [self = shared_from_this(), busy = services_.expect_input()] { self->try_next(); });
}

void dialer::close() {
  services_.later({}, [self = shared_from_this()] {
    self->is_closed_ = true;
    if (const std::shared_ptr<external_peer> link = self->latest().link)
      link->leave(closed_by_client(), false);
  });
}

}  // namespace odeon::detail
