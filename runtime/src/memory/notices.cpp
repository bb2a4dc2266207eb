// What a put sends once its data is visible.

#include "odeon/runtime/put_options.hpp"

namespace odeon::detail {
namespace {

/// A whole frame of one call. If it is never sent, it lets go of the actors that it names.
class deferred_call : public recycled {
 public:
  deferred_call(message_engine& net, destination to)
      : link_{net.to(to.rank)},
        where_{to.where},
        frame_{net.endpoint().buffers().take(sizeof(qos::frame_header) + qos::record_header_size)},
        out_{frame_, net.settings().max_message, &net.handles(), to.rank} {
    if (!link_.credit().admits()) throw link_.refusal();
  }
  deferred_call(const deferred_call&) = delete;
  deferred_call& operator=(const deferred_call&) = delete;
  ~deferred_call() {
    if (!sent_) out_.truncate(0);
  }

  void write(std::uint32_t kind, const std::function<void(writer&)>& fill) {
    fill(out_);
    qos::write_record_header(frame_.data() + sizeof(qos::frame_header), kind_for(where_, kind),
                             out_.written());
  }

  /// In no batch, since the thread that started the put may never come back.
  void send() {
    sent_ = true;
    static_cast<void>(link_.append(lane_for(where_), frame_, false));
  }

 private:
  peer_link& link_;
  odeon::place where_;
  fabric::buffer frame_;
  writer out_;
  bool sent_ = false;
};

}  // namespace

callback defer_call(actor_rank& host, destination to, std::uint32_t kind,
                    const std::function<void(writer&)>& fill) {
  auto call = std::make_unique<deferred_call>(host.net(), to);
  call->write(kind, fill);
  return [call = std::move(call)] { call->send(); };
}

callback defer_message(actor_rank& host, caf::abstract_actor* target,
                       caf::mailbox_element_ptr message) {
  if (target == nullptr) throw error{errc::invalid_argument, "at_target names a null actor"};
  return [&host, actor = caf::strong_actor_ptr{target->ctrl()},
          message = std::move(message)]() mutable {
    if (peer_link* link = host.send(*actor->get(), std::move(message))) link->flush();
  };
}

}  // namespace odeon::detail
