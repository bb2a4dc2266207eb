#include "services/client_listener.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "services/open_endpoint.hpp"
#include "services/questions.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {

class client_listener::caller final : public session {
 public:
  caller(client_listener& at, fabric::peer_id line)
      : session{at, line},
        listener_{at},
        line_{line},
        admission_{at.key_, draw_challenge(services_)} {}

  [[nodiscard]] bool is_waiting() const noexcept { return number_ < 0 && !is_done_; }
  /// One that has gone keeps its place while its messages wait.
  [[nodiscard]] bool takes_a_place() const noexcept { return link() != nullptr; }

  static std::size_t count(const service_endpoint& at, bool (caller::*has_it)() const noexcept) {
    return static_cast<std::size_t>(std::ranges::count_if(
        at.sessions(), [&](const auto& each) { return (static_cast<caller&>(*each).*has_it)(); }));
  }

 private:
  void on_step(fabric::bytes frame) override {
    if (!std::exchange(has_knocked_, true)) {
      const qos::detail::frame_bytes challenge = admission_.answer_knock(frame).value();
      if (!listener_.key_) require_same_user("client");
      return say(challenge);
    }
    const fabric::bytes endpoint_address = admission_.read_proof(frame).value();
    const config& settings = services_.settings();
    if (std::cmp_greater_equal(listener_.places_taken(), settings.max_clients))
      throw error{errc::overloaded,
                  fmt::format("the server has max_clients ({}) already", settings.max_clients)};
    service_endpoint_.endpoint().trust(line_);
    if (admission_.heartbeat() != duration::zero())
      listener_.heartbeat_.add(line_, admission_.heartbeat());
    qos::detail::welcome greeting{
        {services_.incarnation(), settings.client_message, settings.client_queue}, {}};
    if (const fabric::bytes own = service_endpoint_.endpoint().address(); upgrade(endpoint_address))
      greeting.address.assign(own.begin(), own.end());
    say(admission_.write_welcome(greeting));
    external_terms terms;
    terms.is_client = true;
    terms.key = admission_.link_key();
    terms.max_message = settings.client_message;
    terms.queue = settings.client_queue;
    open_link(std::move(terms));
    number_ = link()->link().rank();
  }

  void on_ready() override {
    services_.note_admitted();
    services_.log().write(log_level::debug, number_,
                          fmt::format("the client at {} is on {}", address(), link()->transport()));
  }

  void on_over(const error& cause, bool is_ours) override {
    is_done_ = true;
    listener_.heartbeat_.remove(line_);
    if (link() && link()->held_bytes() != 0) listener_.departed_.push_back(link());
    const bool is_fault = !is_departure(cause);
    if (is_fault && number_ < 0) services_.note_refused();
    const char* verb = !is_fault     ? "parted from"
                       : number_ < 0 ? "refused"
                       : is_ours     ? "cut off"
                                     : "lost";
    services_.log().write(is_fault ? log_level::warning : log_level::debug, number_,
                          fmt::format("{} the client at {}: {}", verb, address(), cause.what()));
  }

  void on_question(std::uint64_t token, reader& in) override {
    answer_question(services_, link(), token, in);
  }
  [[nodiscard]] bool takes_tag(std::uint64_t label) const override {
    return services_.names().has_tag(label);
  }
  [[nodiscard]] bool is_wanted() const override { return true; }

  client_listener& listener_;
  fabric::peer_id line_;
  qos::detail::responder admission_;
  int number_ = -1;
  bool has_knocked_ = false;
  bool is_done_ = false;
};

std::size_t client_listener::places_taken() {
  std::uint64_t bytes = 0;
  std::size_t messages = 0;
  std::erase_if(departed_, [&](const std::weak_ptr<external_peer>& each) {
    const std::shared_ptr<external_peer> gone = each.lock();
    if (!gone || gone->held_bytes() == 0) return true;
    if (gone->has_ended()) {
      bytes += gone->held_bytes();
      messages += gone->held_messages();
    }
    return false;
  });
  return caller::count(*this, &caller::takes_a_place) +
         std::max(bytes / services().settings().client_queue, messages / external_peer::window);
}

void client_listener::on_accepted(fabric::peer_id peer) {
  // The oldest gives way, so that connections which never speak cannot keep a client out.
  constexpr std::size_t least_waiting = 256;
  const auto most_waiting =
      std::max(least_waiting, static_cast<std::size_t>(services().settings().max_clients));
  if (caller::count(*this, &caller::is_waiting) >= most_waiting) {
    const std::vector<std::shared_ptr<session>> all = sessions();
    const auto oldest = std::ranges::find_if(
        all, [](const auto& each) { return static_cast<caller&>(*each).is_waiting(); });
    (*oldest)->end({errc::timed_out, "too many connections wait to be admitted"});
  }
  const auto made = std::make_shared<caller>(*this, peer);
  keep(made);
  made->limit_time(session::admission_time,
                   {errc::timed_out, "the client took too long to prove itself"});
}

void client_listener::stop_accepting(const error& cause) {
  endpoint().stop_listening();
  for (const std::shared_ptr<session>& each : sessions()) {
    if (each->link()) {
      each->link()->refuse_requests(cause);
    } else {
      each->end(cause);
    }
  }
}

void client_listener::dismiss_clients(const error& cause, bool only_idle) {
  for (const std::shared_ptr<session>& each : sessions()) {
    const std::shared_ptr<external_peer> link = each->link();
    if (!only_idle && each->is_lingering()) each->stop_lingering();
    if (!link || link->is_idle()) {
      each->end(cause);
    } else if (!only_idle) {
      services().log().write(log_level::warning, link->link().rank(),
                             fmt::format("stopped with {} requests of the client at {} unanswered",
                                         link->open_requests(), each->address()));
      // The client hears of a request that fails, but not of these.
      if (const std::size_t dropped = link->parked_posts(); dropped != 0)
        services().fail_at_exit(
            {errc::timed_out,
             fmt::format(
                 "dropped {} messages of the client at {}: no actor took them within drain_timeout",
                 dropped, each->address())});
      link->close(cause);
    }
  }
  if (is_empty()) heartbeat_.stop();
}

}  // namespace odeon::detail
