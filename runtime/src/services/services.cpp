#include "odeon/runtime/services.hpp"

#include "services/dialer.hpp"
#include "services/on_master.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {

void service_operations::publish_actor(std::string_view name, const published_actor& given) {
  const caf::strong_actor_ptr& actor = given.first;
  if (!actor) throw error{errc::invalid_argument, "a null actor cannot be published"};
  if (actor->home_system != &services_->host().engine().system())
    throw error{errc::misuse, "an actor handle belongs to another actor system"};
  services_->names().set(services_->host(), name, given);
}

void service_operations::unpublish(std::string_view name) {
  services_->names().set(services_->host(), name, {});
}

void service_operations::publish_tag(tag label) {
  services_->names().add_tag(label.value());
}

void service_operations::start_listening(std::string_view address, completion<std::string> done) {
  const std::string wanted = address.empty() ? services_->settings().listen : std::string{address};
  run_on_master(services_->host().face(), services_->serving().listen(wanted), std::move(done));
}

void service_operations::start_serving(completion<void> done) {
  run_on_master(services_->host().face(), services_->serving().serve(), std::move(done));
}

void service_operations::stop_serving() {
  services_->host().master().post([services = services_] { services->serving().stop(); });
}

int service_operations::peer_of_actor(const caf::strong_actor_ptr& actor) const {
  if (!actor) throw error{errc::invalid_argument, "a null actor has no peer"};
  return services_->host().rank_of(*actor->get());
}

void service_operations::log(log_level level, std::string_view text, int peer) const {
  services_->log().write(level, peer, text);
}

void service_operations::start_connecting(std::string_view addresses, completion<server> done) {
  rank_services& services = *services_;
  const auto line = attempt<std::shared_ptr<dialer>>(
      [&] { return std::make_shared<dialer>(services, addresses); });
  if (!line) return done(line.error());
  if (done->may_end_early())
    done->on_early_end([weak = std::weak_ptr{*line}] {
      if (const auto unwanted = weak.lock()) unwanted->close();
    });
  const auto shared = std::make_shared<completion<server>>(std::move(done));
  // The dialer keeps its waiters, so they must not keep it.
  (*line)->with_link(services.now() + services.settings().connect_timeout,
                     [shared, owner = line->get()](const auto& link) {
                       if (!link) return (*shared)(link.error());
                       (*shared)(server{owner->shared_from_this()});
                     });
}

operation_info service_operations::about(const char* operation) const noexcept {
  return {&services_->host().engine(), operation};
}

}  // namespace odeon::detail
