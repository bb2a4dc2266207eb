#include "odeon/actors/detail/scheduler/outgoing.hpp"

#include "scheduler/worker.hpp"

namespace odeon::detail {

fabric::buffer* record_place::own_frame() {
  submit_batch_for(net_, link_);
  if (worker* const sender = worker::current(net_)) own_.swap(sender->spare_frame);
  if (own_.data() == nullptr) own_ = net_.endpoint().buffers().take(0);
  own_.resize(sizeof(qos::frame_header));
  return &own_;
}

void outgoing::append(bool urgent) {
  // Only a worker is sure to come back and send the rest of a burst.
  worker* sender = worker::current(net_);
  const bool may_batch =
      !urgent && sender != nullptr && (lane_ == lane::calls || lane_ == lane::direct);
  if (link_.append(lane_, own_, may_batch)) sender->owe_flush(link_);
  if (sender != nullptr && own_.capacity() <= qos::full_batch_size) own_.swap(sender->spare_frame);
}

[[gnu::noinline]] void outgoing::send_attached(std::uint32_t kind) {
  qos::write_record_header(frame_->data() + record_start_, kind, written());
  if (batch_ != nullptr) {
    // The record needs a frame of its own.
    const fabric::bytes record = frame_->view().subspan(record_start_);
    own_ = net_.endpoint().buffers().take(sizeof(qos::frame_header) + record.size());
    copy_memory(own_.data() + sizeof(qos::frame_header), record.data(), record.size());
  }
  attachment_list beside = take_attachments();
  fabric::buffer& written_in = *std::exchange(frame_, nullptr);
  if (batch_ != nullptr) {
    written_in.resize(record_start_);
    if (!batch_->empty()) batch_->submit();
  }
  link_.send_attached(lane_, own_, std::move(beside));
}

[[gnu::noinline]] void outgoing::take_back() {
  truncate(0);
  frame_->resize(record_start_);
}

}  // namespace odeon::detail
