#include "odeon/runtime/channels.hpp"

#include "odeon/runtime/detail/remote_call.hpp"

namespace odeon {

detail::operation_info channel_operations::open_start::about() const noexcept {
  return {&host.engine(), "open_channel", rank};
}

future<> channel_operations::send_bytes(int rank, tag label, fabric::bytes payload) {
  detail::link_ref link;
  try {
    link = host_->net().to_peer(rank);
    if (!link->credit().admits()) throw link->refusal();
    detail::send_tagged(*host_, *link, label, payload);
  } catch (...) {
    return detail::failed_post(
        detail::name_failure("send", rank, detail::to_error(std::current_exception())));
  }
  return link->credit().has_room() ? future<>{} : detail::wait_for_room(*host_, *link);
}

}  // namespace odeon
