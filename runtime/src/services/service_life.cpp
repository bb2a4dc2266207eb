#include "services/service_life.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "odeon/fabric/host_port.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "services/client_listener.hpp"
#include "services/open_endpoint.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

constexpr duration look_again = std::chrono::milliseconds{2};

struct hear_of_stop {
  void operator()(runtime& rt) const { rank_services::of(rt).serving().stop(); }
};

error server_stops() {
  return {errc::shutdown, "the server is stopping"};
}

}  // namespace

std::string service_life::listens_at() const {
  const std::lock_guard guard{lock_};
  return listens_at_;
}

void service_life::set_listens_at(std::string address) {
  const std::lock_guard guard{lock_};
  listens_at_ = std::move(address);
}

void service_life::enter(service_phase phase) const {
  services_.needs().on_phase(phase);
}

bool service_life::is_first_on_host() const {
  for (int other = 0; other < services_.host().rank(); ++other)
    if (services_.shares_host(other) && services_.host().net().lost_link(other) == nullptr)
      return false;
  return true;
}

task<> service_life::meet(const char* call) {
  meets_in_ = call;
  waves& everyone = services_.all_ranks();
  const std::function<task<>()> barrier = [&]() -> task<> { co_await everyone.ranks().barrier(); };
  co_await everyone.complete(barrier);
  meets_in_ = nullptr;
}

void service_life::describe_waits(std::vector<std::string>& waits) const {
  if (meets_in_ != nullptr) waits.push_back(fmt::format("the other ranks in {}", meets_in_));
}

task<std::string> service_life::listen(std::string address) {
  if (std::exchange(has_begun_, true)) throw error{errc::misuse, "listen was called twice"};
  services_.note_use();
  enter(service_phase::starting);
  // No client may find a name missing that was published before.
  while (!services_.names().is_settled()) co_await services_.pause(look_again);
  co_await meet("listen");
  expects_input_ = services_.expect_input();

  waves& everyone = services_.all_ranks();
  std::vector<binding> by_rank(static_cast<std::size_t>(services_.host().net().settings().size));
  const std::function<task<>()> bind_and_tell = [&]() -> task<> {
    const binding mine = co_await try_to_bind(address);
    const team ranks = everyone.ranks();
    const std::vector<binding> all = co_await ranks.allgather(mine);
    for (int member = 0; const binding& each : all)
      by_rank[static_cast<std::size_t>(ranks.world_rank(member++))] = each;
  };
  co_await everyone.complete(bind_and_tell);
  const result<std::string> bound = attempt<std::string>([&] { return choose(by_rank); });
  if (!bound) {
    co_await drain({});
    has_begun_ = false;
    expects_input_.reset();
    throw error{
        bound.error().code(),
        fmt::format("cannot listen at {}: {}", fabric::in_quotes(address), bound.error().what())};
  }
  is_serving_ = true;
  if (!listens_at().empty()) services_.log().write(log_level::info, -1, "listening at " + *bound);
  enter(service_phase::serving);
  on_loss();
  co_return *bound;
}

task<service_life::binding> service_life::try_to_bind(std::string address) {
  try {
    if (const std::string own = listens_at(); !own.empty()) co_return binding{0, own};
    key_ = load_service_key(services_);
    const std::string numeric = resolve_service(services_, address).front();
    if (!key_ && !services_.is_simulated() && !fabric::is_loopback(numeric))
      throw error{
          errc::invalid_argument,
          "any address but loopback needs the setting key_file: make one with odeon keygen"};
    if (!is_first_on_host()) co_return binding{};
    const result<std::string> bound = co_await bind(numeric);
    co_return binding{0, bound.value()};
  } catch (const error& cause) {
    co_return binding{static_cast<std::uint8_t>(cause.code()), cause.what()};
  }
}

task<result<std::string>> service_life::bind(std::string numeric) {
  const std::function<std::string()> open = [&] {
    if (services_.listener() == nullptr)
      services_.open_listener(open_server_endpoint(services_, numeric), key_);
    return services_.listener()->endpoint().listen(numeric).value();
  };
  const future<std::string> asked = services_.on_poller(open);
  const result<std::string> bound = co_await asked.result();
  if (bound) set_listens_at(*bound);
  co_return bound;
}

/// This host's address if it has one. An address that is only some hosts' is no failure.
std::string service_life::choose(const std::vector<binding>& by_rank) {
  std::optional<error> elsewhere;
  std::string first;
  for (int rank = 0; const auto& [code, text] : by_rank) {
    if (code != 0) {
      elsewhere.emplace(static_cast<errc>(code), text);
      if (elsewhere->code() != errc::not_found) throw error{*elsewhere};
    } else if (!text.empty()) {
      if (first.empty()) first = text;
      if (services_.shares_host(rank)) address_here_ = text;
    }
    ++rank;
  }
  if (first.empty()) throw elsewhere.value_or(error{errc::peer_lost, "its rank was lost"});
  return address_here_.empty() ? first : address_here_;
}

void service_life::on_loss() {
  if (!is_serving_ || is_stopped_ || address_here_.empty() || !listens_at().empty() ||
      !is_first_on_host() || std::exchange(is_binding_, true))
    return;
  drive(take_over(), [this](const result<>&) { is_binding_ = false; }).launch(this_executor());
}

task<> service_life::take_over() {
  // A rank that was only stopped keeps its socket until it is killed.
  constexpr duration rarest = std::chrono::seconds{1};
  for (duration pause = look_again; !is_stopped_; pause = std::min(2 * pause, rarest)) {
    const result<std::string> bound = co_await bind(address_here_);
    if (bound) co_return services_.log().write(log_level::info, -1, "listening at " + *bound);
    if (pause < rarest && 2 * pause >= rarest)
      services_.log().write(
          log_level::warning, -1,
          fmt::format("cannot take over {} yet: {}", address_here_, bound.error().what()));
    co_await services_.pause(pause);
  }
}

void service_life::stop() {
  if (std::exchange(is_stopped_, true)) return;
  // To the next living ranks at 1, 2, 4 and so on places, so that no loss leaves one out.
  actor_rank& host = services_.host();
  const int size = host.net().settings().size;
  unsigned living = 0;
  for (int step = 1; step < size; ++step) {
    const int other = (host.rank() + step) % size;
    if (host.net().lost_link(other) == nullptr && std::has_single_bit(++living))
      rpc_start<hear_of_stop>{host, other, {"stop_serving", true}}(
          calling<void>([](const result<>&) {}), false);
  }
  for (completion<void>& each : std::exchange(waiting_for_stop_, {})) each({});
}

task<> service_life::serve() {
  if (!is_serving_) throw error{errc::misuse, "serve comes once, after listen has succeeded"};
  if (!is_stopped_) {
    auto [stopped, done] = make_future<void>();
    waiting_for_stop_.push_back(std::move(done));
    co_await stopped;
  }
  is_serving_ = false;
  is_draining_.store(true);
  enter(service_phase::draining);
  const bool has_clients = !listens_at().empty();
  if (has_clients) services_.log().write(log_level::info, -1, "draining");
  co_await drain(services_.settings().drain_timeout);
  expects_input_.reset();
  // The other ranks' clients may still need this one.
  co_await meet("serve");
  if (has_clients) services_.log().write(log_level::info, -1, "stopped");
}

task<> service_life::drain(duration limit) {
  while (is_binding_) co_await services_.pause(look_again);
  set_listens_at({});
  const time_point deadline = services_.now() + limit;
  const std::function<bool()> is_drained = [&] {
    client_listener* const own = services_.listener();
    if (own == nullptr) return true;
    own->stop_accepting(server_stops());
    own->dismiss_clients(server_stops(), services_.now() < deadline);
    return own->is_empty();
  };
  while (!co_await services_.on_poller(is_drained)) co_await services_.pause(look_again);
}

task<> service_life::leave() {
  // The ranks that did call `serve` would wait for a stop with nobody listening at the address.
  if (is_serving_ && waiting_for_stop_.empty()) stop();
  is_stopped_ = true;
  if (has_begun_) co_await drain(services_.settings().drain_timeout);
  expects_input_.reset();
}

}  // namespace odeon::detail
