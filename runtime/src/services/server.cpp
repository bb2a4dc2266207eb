#include "odeon/runtime/server.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/status.hpp"
#include "services/dialer.hpp"
#include "services/questions.hpp"
#include "services/rank_services.hpp"

namespace odeon {
namespace detail {
namespace {

/// Asks again on a new link if this one is lost first, since a question changes nothing.
template <class T>
struct server_request {
  void begin() const {
    line->with_link(limit, [self = *this](const result<std::shared_ptr<external_peer>>& link) {
      if (!link) return self.done(link.error());
      receiver<T>& answered =
          calling<T>([self](result<T>&& answer) { self.finish(std::move(answer)); }).release();
      (*link)->ask({name, &answered, &finish_call<T>}, std::as_bytes(std::span{self.text}));
    });
  }

  void finish(result<T>&& answer) const {
    constexpr duration pause = std::chrono::milliseconds{10};
    const bool is_lost = !answer && answer.error().code() == errc::peer_lost;
    if (!is_lost || line->services().now() >= limit) return done(std::move(answer));
    line->services().later(
        pause, [self = *this, busy = line->services().expect_input()] { self.begin(); });
  }

  static constexpr const char* name = std::same_as<T, job_status> ? "status" : "lookup";
  std::shared_ptr<dialer> line;
  std::string text;
  std::function<void(result<T>)> done;
  time_point limit = line->services().now() + line->services().settings().connect_timeout;
};

}  // namespace
}  // namespace detail

bool server::is_connected() const {
  return !line_->latest().link->is_ending();
}

int server::peer() const {
  return line_->latest().link->link().rank();
}

std::uint64_t server::incarnation() const {
  return line_->latest().incarnation;
}

std::string server::transport() const {
  return line_->latest().link->transport();
}

void server::close() const {
  line_->close();
}

detail::operation_info server::any_start::about() const noexcept {
  return {&self->line_->services().host().engine(), operation, self->peer()};
}

void server::find(std::string_view name, detail::actor_interface wanted,
                  std::function<void(result<caf::strong_actor_ptr>)> done) const {
  const result<> checked = detail::attempt<void>([&] { detail::name_table::check_name(name); });
  if (!checked) return done(checked.error());
  const std::string text = static_cast<char>(detail::question_kind::lookup) + std::string{name};
  const auto check = [name = std::string{name}, wanted = std::move(wanted),
                      done = std::move(done)](const result<detail::published_actor>& found) {
    if (!found) return done(found.error());
    const auto& [actor, offered] = *found;
    for (const std::string& each : wanted)
      if (!offered.empty() && std::ranges::count(offered, each) == 0)
        return done(error{errc::refused, fmt::format("lookup: the actor {} does not take {}",
                                                     fabric::in_quotes(name), each)});
    done(actor);
  };
  detail::server_request<detail::published_actor>{line_, text, check}.begin();
}

void server::status_start::operator()(detail::completion<job_status> done, bool) const {
  const auto shared = std::make_shared<detail::completion<job_status>>(std::move(done));
  detail::server_request<job_status>{
      self->line_, std::string(1, static_cast<char>(detail::question_kind::status)),
      [shared](result<job_status> answer) { (*shared)(std::move(answer)); }}
      .begin();
}

}  // namespace odeon
