#include "services/rank_services.hpp"

#include "calls/backoff.hpp"
#include "services/client_listener.hpp"

namespace odeon::detail {

rank_services::rank_services(service_needs needs) : needs_{std::move(needs)} {}

rank_services::~rank_services() = default;

waves& rank_services::all_ranks() {
  if (!all_ranks_) all_ranks_.emplace(teams_->make_service_waves());
  return *all_ranks_;
}

const event_log& rank_services::log() const {
  std::call_once(has_log_, [this] {
    config wanted = settings();
    // A thousand seeds would bury a test's own report.
    if (is_simulated() && wanted.log_level != "debug") wanted.log_level = "off";
    log_.emplace(wanted, needs_.rank);
  });
  return *log_;
}

std::uint64_t rank_services::incarnation() const noexcept {
  return host_->net().job().members.front().incarnation;
}

bool rank_services::shares_host(int other) const noexcept {
  const std::vector<roster::member>& job = host_->net().job().members;
  return is_simulated() || job[static_cast<std::size_t>(other)].host ==
                               job[static_cast<std::size_t>(host_->rank())].host;
}

alarm_id rank_services::later(duration time, callback work) const {
  return host_->timers().add(now() + time, timer_use::upkeep, std::move(work));
}

future<> rank_services::pause(duration time) const {
  return host_->pause(time);
}

std::shared_ptr<void> rank_services::expect_input() {
  note_use();
  return expectations_;
}

void rank_services::fail_at_exit(const error& cause,
                                 std::shared_ptr<const std::atomic<bool>> is_heard) {
  note_use();
  const std::lock_guard guard{failures_lock_};
  std::erase_if(failures_, [](const auto& each) { return each.second && each.second->load(); });
  // Nothing behind one that cannot be heard any more would be reported.
  if (failures_.empty() || failures_.back().second.use_count() > 1)
    failures_.emplace_back(cause, std::move(is_heard));
}

void rank_services::note_unheard_loss(const error& cause) {
  // An error has only its text.
  const std::string_view text = cause.what();
  const bool is_of_server = text.find(external_peer::lost_server) != std::string_view::npos ||
                            text.find(external_links::no_server) != std::string_view::npos;
  if (!is_of_server || is_leaving() || has_unheard_loss_.exchange(true)) return;
  log().write(log_level::warning, -1, text);
  fail_at_exit(cause);
}

void rank_services::open_listener(std::unique_ptr<fabric::endpoint> opened,
                                  const std::optional<qos::job_key>& key) {
  listener_ = std::make_unique<client_listener>(*this, std::move(opened), key);
}

service_endpoint& rank_services::add_endpoint(std::unique_ptr<fabric::endpoint> opened) {
  return *calls_
              .emplace_back(std::make_unique<service_endpoint>(*this, std::move(opened)),
                            expect_input())
              .first;
}

void rank_services::note_empty_endpoint() {
  if (calls_.empty()) return;
  later({},
        [this] { std::erase_if(calls_, [](const auto& each) { return each.first->is_empty(); }); });
}

const std::shared_ptr<client_counts>& rank_services::client_totals() {
  const std::lock_guard guard{counts_lock_};
  if (!client_totals_) client_totals_ = std::make_shared<client_counts>();
  return client_totals_;
}

task<> rank_services::hang_up() {
  is_leaving_.store(true);
  const std::function<bool()> has_hung_up = [this] {
    const error cause{errc::peer_lost, "the client has ended"};
    for (const auto& [own, expectation] : calls_)
      for (const std::shared_ptr<session>& each : own->sessions())
        each->link() ? each->link()->leave(cause, true) : each->end(cause);
    return calls_.empty();
  };
  for (duration time = std::chrono::microseconds{50}; !co_await on_poller(has_hung_up);
       time = longer(time))
    co_await pause(time);
  const std::lock_guard guard{failures_lock_};
  for (const auto& [cause, is_heard] : failures_)
    if (!is_heard || !is_heard->load()) throw error{cause};
}

void rank_services::close() {
  is_leaving_.store(true);
  const error cause{errc::shutdown, "the runtime closed first"};
  if (listener_) listener_->close(cause);
  for (const auto& [own, expectation] : calls_) own->close(cause);
  listener_.reset();
  calls_.clear();
  status_askers.clear();
  names_.close();
}

}  // namespace odeon::detail
