#include "odeon/actors/detail/rank/actor_rank.hpp"

#include "caf/runnable.hpp"
#include "odeon/actors/detail/external/external_peers.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/directory.hpp"
#include "remote/proxy.hpp"
#include "remote/task_requests.hpp"
#include "scheduler/master_inbox.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/standby.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::detail {

actor_rank::actor_rank(runtime& face, fabric::endpoint& endpoint, const clock& time,
                       const actor_rank_settings& settings, call_server& calls,
                       std::function<void(const error&)> fail)
    : face_{face},
      calls_{calls},
      is_embedded_{settings.embedded},
      directory_{std::make_unique<directory>()},
      net_{endpoint, time, settings.net, *this, *directory_, fail},
      scheduler_{std::make_unique<scheduler>(
          net_, face, settings,
          failure_sinks{.fatal = std::move(fail),
                        .unhandled = [this](const error& cause) { on_unhandled(cause); },
                        .warning = [this](const error& cause) { on_warning(cause); }})},
      engine_{scheduler_.get()},
      requests_{std::make_unique<task_requests>(scheduler_->system())},
      router_{std::make_unique<channel_router>(*scheduler_, *directory_)},
      master_{std::make_unique<persona>(*scheduler_, "master")},
      master_inbox_{std::make_unique<master_inbox>(master_->core(), calls)} {
  directory_->attach(*scheduler_);
  externals_ = std::make_unique<external_peers>(*scheduler_, *router_);
  scheduler_->serve_calls_on(master_->core(), calls);
  scheduler_->actors().timeouts().on_request_timeout =
      std::bind_front(&actor_rank::forget_request, this);
  if (!settings.embedded) scheduler_->workers().front()->keep(master_->core());
  scheduler_->actor().start({.drain =
                                 [this] {
                                   for (peer_link* link : net_.rank_links()) link->flush();
                                   activity_.settle_accounts();
                                 },
                             .inspect = [this] { return activity_.count_all(); }});
}

actor_rank::~actor_rank() = default;

actor_rank& actor_rank::of(caf::actor_system& system) {
  return static_cast<actor_rank&>(actor_host::of(system).runner().links->host());
}

bool actor_rank::is_oversubscribed() const noexcept {
  return scheduler_->oversubscribed();
}

persona& actor_rank::scheduler_persona() const noexcept {
  return scheduler_->own_persona();
}

timers& actor_rank::timers() const noexcept {
  return scheduler_->timers();
}

bool actor_rank::step(int worker, dice& order) {
  return scheduler_->workers()[static_cast<std::size_t>(worker)]->step(order);
}

void actor_rank::work(int worker) {
  scheduler_->workers()[static_cast<std::size_t>(worker)]->work();
}

bool actor_rank::step_scheduler(dice& order) {
  return scheduler_->dedicated()->step(order);
}

void actor_rank::run_scheduler() {
  scheduler_->dedicated()->work();
}

void actor_rank::stand_by(const std::stop_token& stop,
                          const std::function<void(const mark_source&)>& on_look) {
  detail::stand_by(*scheduler_, stop, on_look);
}

future<> actor_rank::pause(duration time, timer_use use) {
  auto [later, done] = make_future<void>();
  timers().add(net_.time().now() + time, use, [done = std::move(done)]() mutable { done({}); });
  return std::move(later);
}

void actor_rank::submit(callback work) {
  scheduler_->enqueue(new task_job{std::move(work)});
}

void actor_rank::take_tasks_from(task_source& source) noexcept {
  scheduler_->take_tasks_from(source);
}

void actor_rank::offer_work() noexcept {
  scheduler_->sleepers().offer_work();
}

bool actor_rank::poll_network() {
  return scheduler_->poll_network();
}

void actor_rank::shut_down() {
  scheduler_->actor().shut_down();
}

void actor_rank::stop() noexcept {
  scheduler_->stop();
}

bool actor_rank::stopping() const noexcept {
  return scheduler_->is_stopping();
}

void actor_rank::run_after(duration delay, callback work) {
  timers().add(net_.time().now() + delay, timer_use::upkeep, std::move(work));
}

void actor_rank::run_soon(callback work) {
  scheduler_->actor().run(std::move(work));
}

void actor_rank::on_death(int rank, const error& cause) {
  scheduler_->actor().lose(rank, cause);
}

void actor_rank::on_calls(peer_link& from, fabric::buffer&& frame, bool charged) {
  if (!charged && intercept && intercept(frame.view().subspan(sizeof(qos::frame_header)))) return;
  master_inbox_->add(from, std::move(frame), charged);
}

void actor_rank::on_loss(peer_link& link) {
  master_->post([this, &link] { calls_.on_loss(link); });
  directory_->lose(link);
  externals_->lose(link);
  router_->lose(link);
}

int actor_rank::rank_of(const caf::abstract_actor& actor) const noexcept {
  const proxy* const remote = proxy::from(actor);
  return remote != nullptr ? remote->peer() : rank();
}

peer_link* actor_rank::send(caf::abstract_actor& target, caf::mailbox_element_ptr message) {
  peer_link* const link = forward(target, *message);
  if (link != nullptr) return link;
  scheduler_->actors().deliver(target, std::move(message));
  return nullptr;
}

future<> actor_rank::pace(caf::abstract_actor& target, std::size_t bytes) {
  return find_executor() != nullptr ? scheduler_->pacer().pace(target, bytes) : future<>{};
}

peer_link* actor_rank::forward(caf::abstract_actor& target, const caf::mailbox_element& message) {
  proxy* const remote = proxy::from(target);
  return remote != nullptr ? &remote->forward(message) : nullptr;
}

caf::message_id actor_rank::request(caf::abstract_actor& target, caf::message content,
                                    const pending_request& pending) {
  caf::mailbox_element_ptr message = requests_->open(std::move(content), pending, rank_of(target));
  const caf::message_id id = message->mid;
  target.enqueue(std::move(message), nullptr);
  return id;
}

void actor_rank::abandon_request(caf::message_id id) {
  forget_request(requests_->sender(), id);
  requests_->sender().enqueue(nullptr, id.response_id(),
                              caf::make_message(make_error(errc::cancelled)), nullptr);
}

void actor_rank::forget_request(caf::actor_control_block& requester, caf::message_id id) {
  directory_->forget_request(requester.aid, id);
  externals_->forget_request(requester, id);
}

bool actor_rank::owes_answer(const caf::abstract_actor& actor) const {
  return scheduler_->actors().unanswered().has_promised(actor.id());
}

void actor_rank::hold_back_sender(peer_link& link) {
  scheduler_->held_back().hold_sender(link);
}

void actor_rank::close() {
  net_.expect_departures();
  scheduler_->stop();
  scheduler_->dismiss_visitors();
  // What they look at is destroyed before the last persona is.
  scheduler_->idle().drop_watches();
  if (net_.transfers().ended() != net_.transfers().begun()) {
    // Only closing makes the fabric give their memory back, before the tasks that own it unwind.
    net_.endpoint().close();
    const callback_scope inside{this_context(), nullptr};
    net_.poll();
  }
  router_->close();
  scheduler_->actor().close();
  scheduler_->actors().timeouts().cancel_all();
  fail_pending();
  {
    // Tasks hear of it and unwind. One that will not is destroyed with the master.
    const std::uint64_t most_turns = 64 + master_->core().queued() / 16;
    context& thread = is_embedded_ ? this_context() : scheduler_->workers().front()->thread();
    const context_scope holder{thread};
    if (!master_->core().held_by(thread)) {
      master_->core().lock();
      master_->core().enter();
    }
    for (std::uint64_t turn = 0; turn < most_turns && master_->core().has_work(); ++turn)
      master_->core().take_turn(thread);
    master_->core().leave();
    master_->core().close();
  }
  ending_.dismiss_actors();
  directory_->close();
  scheduler_->actors().detached().close();
  scheduler_->close_threads();
  // Its tasks may post to the master as they are destroyed.
  scheduler_->own_persona().core().close();
  scheduler_->actors().unanswered().close();
  fail_pending();
}

void actor_rank::fail_pending() {
  const error cause{errc::shutdown, "the runtime closed first"};
  for (peer_link* link : net_.rank_links()) {
    link->flow.drop_waiters();
    link->pending.fail_all(cause);
  }
  requests_->fail_all(make_error(cause));
}

}  // namespace odeon::detail
