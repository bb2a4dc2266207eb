#include "odeon/actors/detail/outgoing.hpp"

#include <unordered_map>
#include <vector>

#include "odeon/personas/detail/persona_core.hpp"
#include "scheduling/worker.hpp"

namespace odeon::detail {
namespace {

/// All of a persona's batches. It belongs to the persona's holder.
class outbox final : public staging {
 public:
  outbox(network& net, home& owner) : net_{net}, latest_{owner.latest_stage} {}
  outbox(const outbox&) = delete;
  outbox& operator=(const outbox&) = delete;
  ~outbox() override { latest_ = nullptr; }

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
    if (with_frames_.size() == 1 && latest_->batch.empty()) return false;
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
  stage*& latest_;
};

persona_core* sending_persona(const network& net) {
  // Not `find_home`, which would make a default persona.
  const context& thread = this_context();
  home* const current =
      thread.called_back || thread.held.empty() ? thread.active : thread.held.back();
  const bool ours = current != nullptr && current->is_persona() && &current->engine() == net.engine;
  return ours ? static_cast<persona_core*>(current) : nullptr;
}

}  // namespace

void record_place::find_frame() {
  persona_core* persona = sending_persona(net_);
  if (persona != nullptr && lane_ == lane::calls) {
    if (!persona->staged) persona->staged = std::make_unique<outbox>(net_, *persona);
    persona->stir();
    stage_ = &static_cast<outbox&>(*persona->staged).open(link_);
    frame_ = &stage_->frame;
    return;
  }
  // What this persona staged earlier keeps its place ahead of this record.
  if (persona != nullptr && persona->staged)
    if (stage* earlier = static_cast<outbox&>(*persona->staged).find(link_)) earlier->submit();
  own_ = net_.endpoint().buffers().take(sizeof(qos::frame_header));
  frame_ = &own_;
}

void outgoing::append(bool urgent) {
  // Only a worker is sure to come back and send the rest of a burst.
  worker* sender = worker::current(*net_.engine);
  const bool may_batch =
      !urgent && sender != nullptr && (lane_ == lane::calls || lane_ == lane::direct);
  if (link_.append(lane_, own_, may_batch)) sender->owe_flush(link_);
}

void outgoing::take_back() {
  truncate(0);
  frame_->resize(record_start_);
}

}  // namespace odeon::detail
