#include "services/service_desk.hpp"

#include "life/rank.hpp"
#include "services/door.hpp"

namespace odeon::detail {

service_desk::service_desk(rank& parts) : parts_{parts} {}

service_desk::~service_desk() = default;

const config& service_desk::settings() const noexcept {
  return parts_.outside().settings;
}

time_point service_desk::now() const noexcept {
  return parts_.outside().time->now();
}

const event_log& service_desk::log() const {
  std::call_once(has_log_, [this] {
    config wanted = settings();
    // A thousand seeds would bury a test's own report.
    if (parts_.outside().simulated != nullptr && wanted.log_level != "debug")
      wanted.log_level = "off";
    log_.emplace(wanted, parts_.outside().rank);
  });
  return *log_;
}

std::uint64_t service_desk::incarnation() const noexcept {
  return host_->net().job().members.front().incarnation;
}

bool service_desk::shares_host(int other) const noexcept {
  const std::vector<roster::member>& job = host_->net().job().members;
  return parts_.outside().simulated != nullptr ||
         job[static_cast<std::size_t>(other)].host ==
             job[static_cast<std::size_t>(host_->rank())].host;
}

alarm_id service_desk::later(duration time, callback work) const {
  return host_->timers().add(now() + time, timer_use::upkeep, std::move(work));
}

future<> service_desk::pause(duration time) const {
  return host_->pause(time);
}

std::shared_ptr<void> service_desk::expect_input() {
  note_use();
  return expectations_;
}

void service_desk::fail_at_exit(const error& cause,
                                std::shared_ptr<const std::atomic<bool>> is_heard) {
  note_use();
  const std::lock_guard guard{failures_lock_};
  std::erase_if(failures_, [](const auto& each) { return each.second && each.second->load(); });
  // Nothing behind one that cannot be heard any more would be reported.
  if (failures_.empty() || failures_.back().second.use_count() > 1)
    failures_.emplace_back(cause, std::move(is_heard));
}

void service_desk::note_unheard_loss(const error& cause) {
  // An error has only its text.
  const std::string_view text = cause.what();
  const bool is_of_server = text.find(external_peer::lost_server) != std::string_view::npos ||
                            text.find(message_engine::no_server) != std::string_view::npos;
  if (!is_of_server || is_leaving() || has_unheard_loss_.exchange(true)) return;
  log().write(log_level::warning, -1, text);
  fail_at_exit(cause);
}

void service_desk::open_door(std::unique_ptr<fabric::endpoint> opened,
                             const std::optional<qos::job_key>& key) {
  door_ = std::make_unique<door>(*this, std::move(opened), key);
}

front& service_desk::add_front(std::unique_ptr<fabric::endpoint> opened) {
  return *calls_.emplace_back(std::make_unique<front>(*this, std::move(opened)), expect_input())
              .first;
}

void service_desk::note_empty_front() {
  if (calls_.empty()) return;
  later({},
        [this] { std::erase_if(calls_, [](const auto& each) { return each.first->is_empty(); }); });
}

const std::shared_ptr<client_counts>& service_desk::client_totals() {
  const std::lock_guard guard{counts_lock_};
  if (!client_totals_) client_totals_ = std::make_shared<client_counts>();
  return client_totals_;
}

task<> service_desk::hang_up() {
  is_leaving_.store(true);
  const std::function<bool()> has_hung_up = [this] {
    const error cause{errc::peer_lost, "the client has ended"};
    for (const auto& [own, expectation] : calls_)
      for (const std::shared_ptr<visit>& each : own->visits())
        each->link() ? each->link()->leave(cause, true) : each->end(cause);
    return calls_.empty();
  };
  for (duration time = std::chrono::microseconds{50}; !co_await on_poller(has_hung_up);
       time = std::min<duration>(2 * time, std::chrono::milliseconds{10}))
    co_await pause(time);
  const std::lock_guard guard{failures_lock_};
  for (const auto& [cause, is_heard] : failures_)
    if (!is_heard || !is_heard->load()) throw error{cause};
}

void service_desk::close() {
  is_leaving_.store(true);
  const error cause{errc::shutdown, "the runtime closed first"};
  if (door_) door_->close(cause);
  for (const auto& [own, expectation] : calls_) own->close(cause);
  door_.reset();
  calls_.clear();
  status_askers.clear();
  names_.close();
}

}  // namespace odeon::detail
