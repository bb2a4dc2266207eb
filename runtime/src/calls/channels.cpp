#include "odeon/runtime/channels.hpp"

#include "odeon/runtime/detail/calls/remote_call.hpp"

namespace odeon::detail {

operation_info channel_operations::open_start::about() const noexcept {
  return {&host.engine(), "open_channel", peer};
}

future<> channel_operations::send_bytes(int peer, tag label, fabric::bytes payload) {
  link_ref link;
  try {
    link = host_->net().to_peer(peer);
    if (!link->credit().admits()) throw link->refusal();
    send_tagged(*host_, *link, label, payload);
  } catch (...) {
    return failed_post(name_failure("send", peer, to_error(std::current_exception())));
  }
  return link->credit().has_room() ? future<>{} : wait_for_room(*host_, *link);
}

}  // namespace odeon::detail
