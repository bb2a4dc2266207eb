#include "odeon/actors/channel.hpp"

#include <fmt/format.h>

#include "external/external_posts.hpp"
#include "external/external_proxy.hpp"
#include "remote/records.hpp"
#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"

namespace odeon {

int channel::peer() const noexcept {
  return core_->link->rank();
}

const qos::attributes& channel::attributes() const noexcept {
  return core_->settings;
}

qos::channel_statistics channel::statistics() const {
  return core_->link->statistics(*core_);
}

caf::actor channel::actor() const {
  return core_->actor;
}

detail::operation_info channel::any_send::about() const noexcept {
  const detail::channel_link& link = *self->core_->link;
  return {&link.owner().pool(), "send", link.rank(), "; delivery is unknown"};
}

void channel::send_bytes::operator()(detail::completion<void> done, bool) const {
  detail::channel_link& link = *self->core_->link;
  detail::message_engine& net = link.owner().pool().net();
  if (payload.size() > link.link().max_message())
    return done(detail::name_failure(
        "send", link.rank(),
        {errc::too_large, fmt::format("{} bytes are more than {}", payload.size(),
                                      detail::size_setting(link.rank()))}));
  fabric::buffer copy = net.endpoint().buffers().copy(payload);
  link.send(*self->core_, label.value(), copy, std::move(done));
}

void channel::send_message::start(detail::completion<void> done,
                                  const caf::mailbox_element& message) const {
  detail::channel_link& link = *self->core_->link;
  detail::message_engine& net = link.owner().pool().net();
  fabric::buffer encoded = net.endpoint().buffers().take(0);
  detail::writer out{encoded, link.link().max_message(), &link.link().handles(), link.rank()};
  try {
    if (target == nullptr) throw error{errc::invalid_argument, "the actor is null"};
    const detail::proxy* const remote = detail::proxy::from(*target);
    const int place = remote != nullptr ? remote->peer() : net.rank();
    if (place != link.rank())
      throw error{errc::invalid_argument, "the actor is on " + detail::peer_name(place)};
    // An actor of this rank's own is in no table, until a handle of it is written.
    if (link.rank() == net.rank()) detail::encode(out, caf::strong_actor_ptr{target->ctrl()});
    detail::write_envelope(out, message);
  } catch (...) {
    out.truncate(0);
    return done(
        detail::name_failure("send", link.rank(), detail::to_error(std::current_exception())));
  }
  // While its proxy lives here, the peer keeps the actor in its table.
  const detail::external_proxy* const foreign = detail::external_proxy::from(*target);
  if (foreign != nullptr) external_of(foreign->link())->posts().note_sent_on_channel();
  const std::uint64_t id = foreign != nullptr ? foreign->foreign_id() : target->id();
  if (!link.send(*self->core_, detail::actor_label | id, encoded, std::move(done), target->ctrl()))
    out.truncate(0);
}

void channel::close_start::operator()(detail::completion<void> done, bool) const {
  self->core_->link->close(*self->core_, std::move(done));
}

detail::operation_info channel::close_start::about() const noexcept {
  const detail::channel_link& link = *self->core_->link;
  return {&link.owner().pool(), "close of a channel", link.rank()};
}

}  // namespace odeon
