#include "odeon/actors/detail/outgoing.hpp"

#include <unordered_map>
#include <vector>

#include "odeon/personas/detail/persona_core.hpp"
#include "scheduling/worker.hpp"

namespace odeon::detail {

/// A persona's batch of calls for one peer.
struct stage {
  void submit() {
    if (frame.size() > sizeof(qos::frame_header)) link->submit(frame);
    batch.clear();
    if (frame.size() != 0) frame.resize(sizeof(qos::frame_header));
  }

  connection* link = nullptr;
  fabric::buffer frame;
  qos::batch batch;
  bool listed = false;
};

namespace {

/// All of a persona's batches. It belongs to the persona's holder.
class outbox final : public staging {
 public:
  explicit outbox(network& net) : net_{net} {}

  stage* find(const connection& link) {
    if (latest_ != nullptr && latest_->link == &link) return latest_;
    const auto found = stages_.find(&link);
    return found != stages_.end() ? &found->second : nullptr;
  }

  /// The stage, with a frame to write in.
  stage& open(connection& link) {
    if (latest_ == nullptr || latest_->link != &link) [[unlikely]] {
      latest_ = &stages_[&link];
      latest_->link = &link;
      if (!std::exchange(latest_->listed, true)) with_frames_.push_back(latest_);
    }
    if (latest_->frame.size() == 0) [[unlikely]]
      latest_->frame = net_.endpoint().buffers().take(sizeof(qos::frame_header));
    return *latest_;
  }

  bool flush(bool all) override {
    bool left = false;
    std::optional<time_point> now;
    std::erase_if(with_frames_, [&](stage* each) {
      if (!each->batch.empty()) {
        if (!all && !now) now = net_.time().now();
        if (!all && !each->batch.old(*now)) return !(left = true);
        each->submit();
      }
      // Only the latest peer keeps its buffer, so that memory does not grow with the job.
      if (each == latest_) return false;
      each->frame = {};
      each->listed = false;
      return true;
    });
    return left;
  }

 private:
  network& net_;
  std::unordered_map<const connection*, stage> stages_;
  std::vector<stage*> with_frames_;
  stage* latest_ = nullptr;
};

persona_core* sending_persona(const network& net) {
  home* current = find_home();
  const bool ours = current != nullptr && current->is_persona() && &current->engine() == net.engine;
  return ours ? static_cast<persona_core*>(current) : nullptr;
}

}  // namespace

record_place::record_place(network& net, connection& link, lane which)
    : net_{net}, link_{link}, lane_{which} {
  persona_core* persona = sending_persona(net);
  if (persona != nullptr && which == lane::calls) {
    if (!persona->staged) [[unlikely]]
      persona->staged = std::make_unique<outbox>(net);
    persona->stir();
    stage_ = &static_cast<outbox&>(*persona->staged).open(link);
    frame_ = &stage_->frame;
  } else {
    // What this persona staged earlier keeps its place ahead of this record.
    if (persona != nullptr && persona->staged)
      if (stage* earlier = static_cast<outbox&>(*persona->staged).find(link)) earlier->submit();
    own_ = net.endpoint().buffers().take(sizeof(qos::frame_header));
  }
  record_start_ = frame_->size();
  frame_->resize(record_start_ + qos::record_header_size);
}

void outgoing::send(std::uint32_t kind) {
  fabric::buffer& frame = *std::exchange(frame_, nullptr);
  qos::write_record_header(frame.data() + record_start_, kind, written());
  if (stage_ != nullptr) {
    if (stage_->batch.add(frame.size(), link_.bursts(), net_.time())) stage_->submit();
    return;
  }
  // Only a worker is sure to come back and send the rest of a burst.
  worker* sender = worker::current(*net_.engine);
  const bool may_batch = sender != nullptr && (lane_ == lane::calls || lane_ == lane::direct);
  if (link_.append(lane_, frame, may_batch)) sender->owe_flush(link_);
}

}  // namespace odeon::detail
