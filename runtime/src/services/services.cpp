#include "odeon/runtime/services.hpp"

#include "life/rank.hpp"
#include "services/dialer.hpp"
#include "services/on_master.hpp"

namespace odeon {

void service_operations::publish_actor(std::string_view name,
                                       const detail::published_actor& given) {
  const caf::strong_actor_ptr& actor = given.first;
  if (!actor) throw error{errc::invalid_argument, "a null actor cannot be published"};
  if (actor->home_system != &desk_->host().engine().system())
    throw error{errc::misuse, "an actor handle belongs to another actor system"};
  desk_->names().set(desk_->host(), name, given);
}

void service_operations::unpublish(std::string_view name) {
  desk_->names().set(desk_->host(), name, {});
}

void service_operations::publish_tag(tag label) {
  desk_->names().add_tag(label.value());
}

future<std::string> service_operations::listen(std::string_view address) {
  return detail::run_on_master(
      desk_->host().face(),
      desk_->serving().listen(address.empty() ? desk_->settings().listen : std::string{address}));
}

future<> service_operations::serve() {
  return detail::run_on_master(desk_->host().face(), desk_->serving().serve());
}

void service_operations::stop_serving() {
  desk_->host().master().post([desk = desk_] { desk->serving().stop(); });
}

int service_operations::peer_of_actor(const caf::strong_actor_ptr& actor) const {
  if (!actor) throw error{errc::invalid_argument, "a null actor has no peer"};
  return desk_->host().rank_of(*actor->get());
}

void service_operations::log(log_level level, std::string_view text, int peer) const {
  desk_->log().write(level, peer, text);
}

void service_operations::connect_start::operator()(detail::completion<server> done, bool) const {
  const auto line = detail::attempt<std::shared_ptr<detail::dialer>>(
      [&] { return std::make_shared<detail::dialer>(desk, addresses); });
  if (!line) return done(line.error());
  if (done->may_end_early())
    done->on_early_end([weak = std::weak_ptr{*line}] {
      if (const auto unwanted = weak.lock()) unwanted->close();
    });
  const auto shared = std::make_shared<detail::completion<server>>(std::move(done));
  // The dialer keeps its waiters, so they must not keep it.
  (*line)->with_link(desk.now() + desk.settings().connect_timeout,
                     [shared, owner = line->get()](const auto& link) {
                       if (!link) return (*shared)(link.error());
                       (*shared)(server{owner->shared_from_this()});
                     });
}

detail::operation_info service_operations::connect_start::about() const noexcept {
  return {&desk.host().engine(), "connect"};
}

}  // namespace odeon
