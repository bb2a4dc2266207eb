#include "odeon/actors/detail/actor_rank.hpp"

#include <fmt/format.h>

#include <caf/behavior.hpp>
#include <thread>

#include "delivery/switchboard.hpp"
#include "external/asked_requests.hpp"
#include "external/external_posts.hpp"
#include "external/external_proxy.hpp"
#include "odeon/actors/errors.hpp"
#include "odeon/actors/statistics.hpp"
#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "remote/directory.hpp"
#include "remote/envelope.hpp"
#include "remote/proxy.hpp"
#include "remote/request_desk.hpp"
#include "remote/request_log.hpp"
#include "scheduling/actor_host.hpp"
#include "scheduling/actor_threads.hpp"
#include "scheduling/master_inbox.hpp"
#include "scheduling/scheduler.hpp"
#include "scheduling/standby.hpp"
#include "scheduling/task_job.hpp"

namespace odeon::detail {

actor_rank::actor_rank(runtime& face, fabric::endpoint& endpoint, const clock& time,
                       const actor_rank_settings& settings, call_server& calls,
                       std::function<void(const error&)> fail)
    : face_{face},
      calls_{calls},
      directory_{std::make_unique<directory>(*this)},
      asked_{std::make_unique<asked_requests>()},
      net_{endpoint, time, settings.net, *this, *directory_, fail},
      scheduler_{std::make_unique<scheduler>(*this, settings, std::move(fail))},
      requests_{std::make_unique<request_desk>(scheduler_->system())},
      sent_requests_{settings.net.survives ? std::make_unique<request_log>() : nullptr},
      board_{std::make_unique<switchboard>(*this, *directory_)},
      master_{std::make_unique<persona>(*scheduler_, "master")},
      master_inbox_{std::make_unique<master_inbox>(master_->core(), calls)} {
  directory_->attach();
  if (!settings.embedded) scheduler_->workers().front()->keep(master_->core());
  scheduler_->own_persona().become({[this](caf::get_atom) { return count_all(); },
                                    [this](caf::flush_atom) {
                                      for (peer_link* link : net_.rank_links()) link->flush();
                                      settle_accounts();
                                    }});
}

actor_rank::~actor_rank() = default;

actor_rank& actor_rank::of(caf::actor_system& system) {
  actor_rank* owner = actor_host::owner_of(system);
  if (owner == nullptr) throw error{errc::misuse, "the actor does not live in an Odeon runtime"};
  return *owner;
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
  scheduler_->workers()[static_cast<std::size_t>(worker)]->work(scheduler_->stopping());
}

bool actor_rank::step_scheduler(dice& order) {
  return scheduler_->dedicated()->step(order);
}

void actor_rank::run_scheduler() {
  scheduler_->dedicated()->work(scheduler_->stopping());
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
  context& thread = this_context();
  scheduler_->flush(thread);
  const bool busy = scheduler_->poll(thread, net_.time().now(), false);
  if (busy) scheduler_->note_idleness();
  return busy;
}

void actor_rank::stop() noexcept {
  scheduler_->stop();
}

bool actor_rank::stopping() const noexcept {
  return scheduler_->stopping().load();
}

void actor_rank::run_after(duration delay, callback work) {
  timers().add(net_.time().now() + delay, timer_use::upkeep, std::move(work));
}

void actor_rank::on_calls(peer_link& from, fabric::buffer&& frame, bool charged) {
  if (!charged && intercept && intercept(frame.view().subspan(sizeof(qos::frame_header)))) return;
  master_inbox_->add(from, std::move(frame), charged);
}

void actor_rank::on_loss(peer_link& link) {
  master_->post([this, &link] { calls_.on_loss(link); });
  sent_requests_->answer_all(link);
  directory_->lose(link);
  for (const link_ref& each : net_.external_links()) external_of(*each)->posts().lose(link);
  board_->lose(link);
}

int actor_rank::rank_of(const caf::abstract_actor& actor) const noexcept {
  if (const proxy* remote = proxy::from(actor)) return remote->rank();
  const external_proxy* foreign = external_proxy::from(actor);
  return foreign != nullptr ? foreign->link().rank() : rank();
}

peer_link* actor_rank::link_to(const caf::abstract_actor& actor) {
  if (const proxy* remote = proxy::from(actor)) return &net_.to(remote->rank());
  const external_proxy* foreign = external_proxy::from(actor);
  return foreign != nullptr ? &foreign->link() : nullptr;
}

peer_link* actor_rank::send(caf::abstract_actor& target, caf::mailbox_element_ptr message) {
  peer_link* const link = forward(target, *message);
  if (link != nullptr) return link;
  scheduler_->deliver(target, std::move(message));
  return nullptr;
}

future<> actor_rank::pace(caf::abstract_actor& target, std::size_t bytes) {
  return find_executor() != nullptr ? scheduler_->pacer().pace(target, bytes) : future<>{};
}

peer_link* actor_rank::forward(caf::abstract_actor& target, const caf::mailbox_element& message) {
  if (proxy* remote = proxy::from(target)) return &remote->forward(message);
  external_proxy* foreign = external_proxy::from(target);
  return foreign != nullptr ? &foreign->forward(message) : nullptr;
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
  if (sent_requests_) sent_requests_->forget(requester.aid, id);
  while (const std::shared_ptr<external_peer> asked = asked_->take({requester, id}))
    asked->cancel_request(requester, id);
}

bool actor_rank::owes_answer(const caf::abstract_actor& actor) const {
  return scheduler_->unanswered().has_promised(actor.id());
}

void actor_rank::hold_back_sender(peer_link& link) {
  worker* thread = worker::current(*scheduler_);
  if (thread != nullptr && thread->running_actor() != nullptr) {
    scheduler_->held_back().hold(*thread->running_actor(), link);
    thread->end_turn();
  } else if (!this_context().called_back) {
    const recorded stall{net_.recording(), [&] { return stall_on(link.rank()); }};
    // It may hold the peer's credit, so it gets the same relief as an actor that does.
    while (!link.credit().has_room() && !stopping() && !link.flow.relieve(net_.time().now()))
      if (!poll_network()) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
}

std::size_t actor_rank::count_relievable() const {
  return scheduler_->held_back().count_relievable();
}

void actor_rank::forgive_debts() {
  for (peer_link* link : net_.rank_links()) link->flow.forgive_debt();
}

std::optional<std::uint64_t> actor_rank::idle_mark(bool strictly) const {
  return scheduler_->idle_mark(strictly);
}

std::optional<std::uint64_t> actor_rank::background_mark() const {
  return scheduler_->background_mark();
}

void actor_rank::ignore_this_thread() {
  scheduler_->threads().ignore_this_thread();
}

bool actor_rank::is_parked_thread(int id) const {
  return scheduler_->detached().is_parked(id);
}

void actor_rank::watch_idleness(std::function<bool()> watch) {
  scheduler_->watch_idleness(std::move(watch));
}

traffic actor_rank::count_traffic() const {
  traffic sum;
  // A one-sided operation counts as a message that is on its way until it completes.
  sum.arrived = net_.transfers().ended();
  sum.charged = net_.transfers().begun();
  for (const peer_link* link : net_.rank_links()) {
    if (link->is_lost()) continue;
    sum.charged += link->flow.charged();
    sum.arrived += link->counts.arrived.load();
    sum.frames_sent += link->counts.frames_sent.load();
    sum.frames_received += link->counts.frames_received.load();
    sum.waiting_for_room += link->flow.waiting_for_room();
  }
  for (const std::shared_ptr<channel_link>& each : board_->links())
    if (each->rank() < first_external) each->add_traffic(sum);
  return sum;
}

statistics actor_rank::count_all() const {
  statistics sum{.exported_actors = directory_->export_count(),
                 .timers = scheduler_->timers().pending_for_program(),
                 .sleeps = scheduler_->sleepers().sleeps()};
  for (const peer_link* link : net_.rank_links()) {
    if (link->is_lost()) continue;
    ++sum.links;
    sum.frames_sent += link->counts.frames_sent.load();
    sum.frames_received += link->counts.frames_received.load();
    sum.outstanding_bytes += link->credit().outstanding();
  }
  for (const auto& each : scheduler_->workers()) {
    sum.actor_turns += each->counts.finished.load();
    sum.steals += each->counts.steals.load();
  }
  if (const task_source* tasks = scheduler_->tasks()) tasks->add_counts(sum);
  return sum;
}

bool actor_rank::settle_accounts() {
  for (peer_link* link : net_.rank_links()) link->flow.return_credit();
  return directory_->sweep() != 0;
}

void actor_rank::describe_waits(std::vector<std::string>& waits) const {
  for (const peer_link* link : net_.rank_links()) link->describe_waits(waits);
  requests_->describe_waits(waits);
  board_->describe_waits(waits);
  scheduler_->describe_waits(waits);
  if (const std::size_t parked = scheduler_->held_back().parked(); parked != 0)
    waits.push_back(fmt::format("credit for {} held-back actor", parked));
}

}  // namespace odeon::detail
