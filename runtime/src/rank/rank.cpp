#include "rank/rank.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "calls/backoff.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {
namespace {

scheduler_mode mode_of(const config& settings) noexcept {
  if (settings.scheduler == "dedicated") return scheduler_mode::dedicated;
  return settings.scheduler == "manual" ? scheduler_mode::manual : scheduler_mode::floating;
}

actor_rank_settings settings_for(const surroundings& outside) {
  const config& settings = outside.settings;
  return {.net = {.self = {.id = static_cast<std::uint32_t>(outside.rank),
                           .incarnation = outside.incarnation,
                           .may = {}},
                  .size = outside.size,
                  .limits = {.soft = settings.soft_limit, .hard = settings.hard_limit},
                  .max_message = std::min(settings.max_message, qos::max_record_size),
                  .survives = settings.on_failure == "continue",
                  .recording = outside.recording},
          .workers = settings.workers,
          .oversubscribed = outside.oversubscribed,
          .mode = mode_of(settings),
          .embedded = outside.embedded_in != nullptr};
}

/// The teams need to know each rank's host.
std::unique_ptr<actor_rank> joined(std::unique_ptr<actor_rank> host,
                                   std::shared_ptr<const roster> job) {
  host->net().join(std::move(job));
  return host;
}

}  // namespace

rank::rank(surroundings outside, std::shared_ptr<const roster> job)
    : outside_{std::move(outside)},
      random_state_{outside_.seed},
      face_{outside_.embedded_in != nullptr ? *outside_.embedded_in : own_face_},
      calls_{face_, [this](peer_link& from, reader& in) { teams_.on_message(from, in); },
             [this](const peer_link& link) { on_loss(link); }},
      tasks_{face_, outside_.settings.workers, outside_.neighbours},
      host_{joined(std::make_unique<actor_rank>(face_, *outside_.endpoint, *outside_.time,
                                                settings_for(outside_), calls_, outside_.fail),
                   std::move(job))},
      teams_{*host_, calls_.dists()},
      quiescence_{*host_, calls_, waves{teams_.quiesce_waves()}, teams_.roll_call()},
      deadlock_watch_{*host_,
                      waves{teams_.deadlock_waves()},
                      {[this] { return services_.expects_input() || outside_.outside_threads(); },
                       [this] { return describe_waits(); }}},
      exit_waves_{teams_.exit_waves()} {
  host_->on_unhandled = [this](const error& cause) { on_unhandled(cause); };
  host_->on_warning = [this](const error& cause) {
    services_.log().write(log_level::warning, -1, cause.what());
  };
  host_->intercept = std::bind_front(&deadlock_watch::take_token, &deadlock_watch_);
  face_.attach(*this);
  calls_.attach(*host_);
  tasks_.attach(*host_);
  arrays_.attach(*host_, teams_.world_core(), quiescence_);
  services_.attach(*host_, teams_);
  if (outside_.detection.endpoint != nullptr) {
    detector_.emplace(outside_.detection, host_->net(), outside_.settings.failure_timeout,
                      outside_.shut_out);
    host_->net().on_doubt = [this](int other, const error& why) { detector_->doubt(other, why); };
    if (outside_.settings.failure_timeout != duration::zero())
      reach_watch_.emplace(host_->net(), *detector_, outside_.settings.failure_timeout);
  }
  if (outside_.embedded_in != nullptr) {
    host_->master().core().lock();
    host_->master().core().enter();
  }
}

rank::~rank() {
  is_closing_.store(true);
  services_.close();
  teams_.close();
  tasks_.close();
  arrays_.table.stop(ended_early());
  host_->close();
  arrays_.mover.close();
  arrays_.table.close();
  host_->net().on_doubt = nullptr;
  quiescence_.close();
  face_.detach();
  host_.reset();
}

service_needs rank::needs_of_services() {
  return {.settings = outside_.settings,
          .time = *outside_.time,
          .rank = outside_.rank,
          .simulated = outside_.simulated,
          .random = [this] { return random(); },
          .run_blocking =
              [this](callback work) { outside_.on_disk(disk_lane::catalog, std::move(work)); },
          .on_phase =
              [this](service_phase phase) {
                serves_.store(true);
                if (outside_.on_service) outside_.on_service(phase);
              }};
}

scheduler_mode rank::mode() const noexcept {
  return mode_of(outside_.settings);
}

bool rank::parts_by_itself() const noexcept {
  return outside_.embedded_in != nullptr || host_->net().settings().survives;
}

void rank::on_loss(const peer_link& link) {
  teams_.lose(link.rank());
  tasks_.trade().lose(link);
  arrays_.table.stop(link.refusal());
  services_.serving().on_loss();
  const std::set<int>& lost = teams_.agreements().lost();
  const bool is_first =
      std::distance(lost.begin(), lost.lower_bound(outside_.rank)) == outside_.rank;
  if (is_first && !host_->net().expects_departures())
    outside_.report_loss(link.rank(), link.refusal());
  losses_.tell(link.rank(), link.refusal());
}

void rank::on_unhandled(const error& cause) {
  // A loss is reported once, and the program itself has asked for a cancellation.
  if (cause.code() == errc::peer_lost) return services_.note_unheard_loss(cause);
  if (cause.code() == errc::cancelled) return;
  if (is_closing_.load()) return;
  // The runtime itself cuts work short only from then on. Before, a closed thing has refused it.
  const bool is_ending =
      host_->ending().is_dismissing() || (serves_.load() && has_returned_.load());
  if (cause.code() == errc::shutdown && is_ending) return;
  if (!serves_.load()) return outside_.fail(cause);
  services_.log().write(log_level::error, -1, cause.what());
  const std::lock_guard guard{unhandled_lock_};
  if (unhandled_) unhandled_ = cause;
}

result<> rank::check_unhandled() {
  const std::lock_guard guard{unhandled_lock_};
  if (unhandled_) return {};
  return error{unhandled_.error().code(),
               fmt::format("the job has served on after a failure that nobody handled: {}",
                           unhandled_.error().what())};
}

/// The generator's state is a counter, and so needs no lock.
std::uint64_t rank::random() noexcept {
  std::uint64_t state = random_state_.fetch_add(split_mix_step, std::memory_order_relaxed);
  return split_mix(state);
}

void rank::launch(const application& app) {
  host_->master().post([this, &app] {
    start(deadlock_watch_.watch());
    start(live(app));
  });
}

void rank::launch_exit(bool may_give_up) {
  host_->master().post([this, may_give_up] { start(leave(may_give_up)); });
}

void rank::stand_by(const std::stop_token& stop) {
  host_->stand_by(stop, std::bind_front(&deadlock_watch::look, &deadlock_watch_));
}

void rank::start(task<> life) {
  drive(std::move(life), [this](result<>&& outcome) {
    if (!outcome && !host_->stopping()) outside_.fail(outcome.error());
  }).launch(this_executor());
}

task<> rank::live(const application& app) {
  status_ = co_await app(face_);
  co_await wind_down(*status_);
}

task<> rank::leave(bool may_give_up) {
  // The last call on each link then greets them all.
  for (int other = 0; may_give_up && other < outside_.size; ++other) host_->net().to(other);
  co_await wind_down(0);
  // An embedded runtime has no status to return.
  check_unhandled().value();
}

task<> rank::wind_down(int status) {
  has_returned_.store(true);
  if (services_.was_used()) co_await services_.serving().leave();
  if (outside_.on_returned) outside_.on_returned();
  task<> last_work = remaining_.finish(serves_.load(), outside_.on_all_returned);
  co_await std::move(last_work);
  co_await closers_->run();
  if (host_->stopping()) co_return;
  // The steps from here on have time limits, and a file of some other team may take long to close.
  const std::function<task<>()> meet = [this]() -> task<> {
    co_await exit_waves_.ranks().barrier();
  };
  co_await exit_waves_.complete(meet);
  if (services_.was_used()) co_await services_.hang_up();
  deadlock_watch_.stop();
  tasks_.trade().stop();
  outside_.on_leaving();
  co_await dismiss_actors();
  // A destructor may have written to a file that is closed by now.
  co_await closers_->run();
  host_->net().expect_departures();
  if (const result<> served = check_unhandled(); !served && status == 0) {
    // A simulation has no log that would say why.
    if (outside_.simulated != nullptr) served.value();
    services_.log().write(log_level::error, -1, served.error().what());
    status = 1;
  }
  outside_.on_finished(status);
  if (parts_by_itself()) co_await part();
}

task<> rank::part() {
  // Whoever gets past this knows that every rank expects it to go.
  if (host_->net().settings().survives) {
    co_await exit_waves_.regroup(false);
  } else {
    co_await exit_waves_.ranks().barrier();
  }
  host_->net().expect_silence();
  // The others still need what this rank sent. The failure detector cuts off any that has gone
  // without it.
  for (peer_link* link : host_->net().rank_links()) link->flush();
  const time_point deadline = face_.now() + outside_.settings.exit_grace + std::chrono::seconds{10};
  for (duration pause = first_pause; !outside_.endpoint->is_flushed() && face_.now() < deadline;
       pause = longer(pause))
    co_await host_->pause(pause);
  outside_.on_parted(exit_waves_.left_out());
}

task<> rank::dismiss_actors() {
  const time_point deadline = face_.now() + outside_.settings.exit_grace;
  // Nothing announces the end of an actor that has its own thread, so this looks now and then.
  for (duration pause = first_pause; host_->ending().dismiss_actors() != 0; pause = longer(pause)) {
    if (face_.now() > deadline) throw overstay();
    co_await host_->pause(pause);
  }
}

error rank::overstay() const {
  const std::chrono::duration<double> grace = outside_.settings.exit_grace;
  return {errc::timed_out, fmt::format("still alive {} s after the order to quit: {}",
                                       grace.count(), host_->ending().describe_actors())};
}

std::string rank::describe_waits() const {
  std::vector<std::string> waits;
  teams_.describe_waits(waits);
  quiescence_.describe_waits(waits);
  services_.serving().describe_waits(waits);
  host_->activity().describe_waits(waits);
  calls_.describe_waits(waits);
  if (waits.empty())
    waits.emplace_back(status_ ? "the other ranks" : "a promise that nothing will set");
  return fmt::format("{}waits for {}",
                     status_ ? fmt::format("has returned {} from its app, and ", *status_) : "",
                     fmt::join(waits, "; "));
}

}  // namespace odeon::detail
