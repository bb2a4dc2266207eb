#include "life/rank.hpp"

#include <fmt/format.h>

#include "odeon/personas/detail/persona_core.hpp"
#include "odeon/personas/when_all.hpp"

namespace odeon::detail {
namespace {

scheduler_mode mode_of(const config& settings) noexcept {
  if (settings.scheduler == "dedicated") return scheduler_mode::dedicated;
  return settings.scheduler == "manual" ? scheduler_mode::manual : scheduler_mode::floating;
}

node_settings settings_for(const surroundings& outside) {
  const config& settings = outside.settings;
  return {.net = {.self = {.id = static_cast<std::uint32_t>(outside.rank),
                           .incarnation = outside.incarnation,
                           .may = {}},
                  .size = outside.size,
                  .limits = {.soft = settings.soft_limit, .hard = settings.hard_limit},
                  .max_message = std::min(settings.max_message, qos::max_record_size)},
          .workers = settings.workers,
          .oversubscribed = outside.oversubscribed,
          .mode = mode_of(settings),
          .embedded = outside.embedded_in != nullptr};
}

}  // namespace

rank::rank(surroundings outside, std::shared_ptr<const roster> job)
    : outside_{std::move(outside)},
      random_state_{outside_.seed},
      face_{outside_.embedded_in != nullptr ? *outside_.embedded_in : own_face_},
      calls_{face_, [this](connection& from, reader& in) { teams_.on_message(from, in); }},
      host_{std::make_unique<node>(face_, *outside_.endpoint, *outside_.time,
                                   settings_for(outside_), calls_, outside_.fail)},
      teams_{*host_, calls_.dists()},
      quiescence_{*host_, calls_, teams_.quiesce_waves()},
      deadlock_watch_{*host_, teams_.deadlock_waves(), {outside_.outside_threads, [this] {
                                                          return describe_waits();
                                                        }}} {
  face_.attach(*this);
  calls_.attach(*host_);
  host_->net().join(std::move(job));
  if (outside_.embedded_in != nullptr) {
    host_->master().core().lock();
    host_->master().core().enter();
  }
}

rank::~rank() {
  teams_.close();
  host_->close();
  quiescence_.close();
  face_.detach();
  host_.reset();
}

scheduler_mode rank::mode() const noexcept {
  return mode_of(outside_.settings);
}

/// SplitMix64, whose state is a counter and so needs no lock.
std::uint64_t rank::random() noexcept {
  constexpr std::uint64_t increment = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t bits = random_state_.fetch_add(increment, std::memory_order_relaxed) + increment;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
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

void rank::start(task<> life) {
  drive(std::move(life), [this](result<>&& outcome) {
    if (!outcome && !host_->stopping()) outside_.fail(outcome.error());
  }).launch(this_home());
}

task<> rank::live(const application& app) {
  status_ = co_await app(face_);
  co_await wind_down();
  outside_.on_finished(*status_);
}

task<> rank::leave(bool may_give_up) {
  // The last call on each link then greets them all.
  for (int other = 0; may_give_up && other < outside_.size; ++other) host_->net().to(other);
  co_await wind_down();
  // Whoever leaves this knows that every rank expects it to go.
  co_await teams_.exit_waves().barrier();
  outside_.on_finished(0);
}

task<> rank::wind_down() {
  co_await let_messages_arrive();
  deadlock_watch_.stop();
  outside_.on_leaving();
  co_await dismiss_actors();
  host_->net().expect_departures();
}

task<> rank::let_messages_arrive() {
  transfer_count& transfers = host_->net().transfers();
  for (const auto mark = transfers.mark(); !transfers.all_ended_before(mark);)
    co_await face_.sleep(std::chrono::microseconds{50});

  // A link keeps its order, so the answer to this call follows all that `app` sent.
  std::vector<future<>> fences;
  for (const connection* link : host_->net().connections())
    fences.push_back(begin_operation(rpc_start<do_nothing>{
        *host_, link->rank(), {.name = "last message", .always_admitted = true}}));
  co_await when_all(std::move(fences));

  // What those messages led to gets its chance too, but traffic that never stops cannot hold the
  // job open.
  constexpr int most_waves = 64;
  std::optional<counts<2>> previous;
  for (int wave = 0; wave < most_waves; ++wave) {
    // Lets the calls that have already arrived run first.
    auto [turn, done] = make_future<void>();
    host_->master().post([done = std::move(done)]() mutable { done({}); });
    co_await turn;
    if (const auto& staged = host_->master().core().staged) staged->flush(true);
    const traffic sums = host_->count_traffic();
    const counts<2> mine{sums.charged, sums.arrived};
    const counts<2> total = co_await sum_over(teams_.exit_waves(), mine);
    if (total[0] == total[1] && total == previous) break;
    previous = total;
  }
}

task<> rank::dismiss_actors() {
  const time_point deadline = face_.now() + outside_.settings.exit_grace;
  // Nothing announces the end of an actor that has its own thread, so this looks now and then.
  duration pause = std::chrono::microseconds{20};
  while (host_->dismiss_actors() != 0) {
    if (face_.now() > deadline) throw overstay();
    co_await face_.sleep(pause);
    pause = std::min<duration>(2 * pause, std::chrono::milliseconds{10});
  }
}

error rank::overstay() const {
  const std::chrono::duration<double> grace = outside_.settings.exit_grace;
  return {errc::timed_out, fmt::format("still alive {} s after the order to quit: {}",
                                       grace.count(), host_->describe_actors())};
}

std::string rank::describe_waits() const {
  std::vector<std::string> waits;
  teams_.describe_waits(waits);
  if (quiescence_.under_way()) waits.emplace_back("quiesce");
  host_->describe_waits(waits);
  calls_.describe_waits(waits);
  if (waits.empty())
    waits.emplace_back(status_ ? "the other ranks" : "a promise that nothing will set");
  return fmt::format("{}waits for {}",
                     status_ ? fmt::format("has returned {} from its app, and ", *status_) : "",
                     fmt::join(waits, "; "));
}

}  // namespace odeon::detail
