#include "transfers/bulk_receivers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/actors/detail/external/external_peer.hpp"

namespace odeon::detail {

void bulk_receivers::receive(std::uint64_t label, std::span<std::byte> into,
                             std::shared_ptr<bulk_core> core) {
  receives_.emplace(label, open_receive{into, std::move(core)});
  match(label);
}

void bulk_receivers::match(std::uint64_t label) {
  if (!receives_.contains(label) || !offers_.contains(label)) return;
  const open_receive wanted = std::move(receives_.extract(receives_.lower_bound(label)).mapped());
  const offer given = std::move(offers_.extract(offers_.lower_bound(label)).mapped());
  wanted.core->report({0, given.size});
  if (!given.status) return wanted.core->finish(given.status);
  const result<> accepted =
      given.size <= wanted.into.size()
          ? accept(given.id, wanted.into.first(given.size), wanted.core)
          : error{errc::too_large, fmt::format("its {} bytes do not fit the receiver's {}",
                                               given.size, wanted.into.size())};
  if (accepted) return;
  turn_down(given.id, accepted.error());
  wanted.core->finish(accepted);
}

result<> bulk_receivers::accept(std::uint64_t id, std::span<std::byte> into,
                                std::shared_ptr<bulk_core> core) {
  if (moving_.contains(id)) return error{errc::malformed, "two transfers have one number"};
  result<fabric::region> memory = link_.external() != nullptr
                                      ? link_.endpoint().register_memory(into, link_.route())
                                      : link_.endpoint().register_memory(into);
  if (!memory) return memory.error();
  const fabric::memory_key key = memory->key();
  moving_.emplace(id, moving{std::move(*memory), {0, into.size()}, std::move(core)});
  tell_({.what = bulk_note::kind::accept, .id = id, .key = key});
  return {};
}

void bulk_receivers::turn_down(std::uint64_t id, const error& cause) {
  tell_({.what = bulk_note::kind::turn_down, .id = id, .code = cause.code(), .text = cause.what()});
}

void bulk_receivers::cancel(const bulk_core* core) {
  const error cause{errc::cancelled, "its receiver has stopped it"};
  const auto is_it = [core](const auto& each) { return each.second.core.get() == core; };
  if (const auto found = std::ranges::find_if(receives_, is_it); found != receives_.end())
    return receives_.extract(found).mapped().core->finish(cause);
  if (const auto found = std::ranges::find_if(moving_, is_it); found != moving_.end()) {
    turn_down(found->first, cause);
    end(found->first, cause);
  }
}

void bulk_receivers::on_note(const bulk_note& note) {
  if (note.what == bulk_note::kind::offer) {
    if (link_.external() != nullptr) external_of(link_)->check_offers(offers_.size());
    offers_.emplace(note.label, offer{note.id, note.bytes, {}});
    return match(note.label);
  }
  // One that this end has turned down is in no table.
  const auto found = moving_.find(note.id);
  if (note.what == bulk_note::kind::withdraw) {
    const error cause{note.code, note.text};
    if (found != moving_.end() && !found->second.core) throw error{cause};
    if (found != moving_.end()) return end(note.id, cause);
    for (auto& [label, each] : offers_)
      if (each.id == note.id) each.status = cause;
    return;
  }
  if (found == moving_.end()) return;
  bulk_progress& progress = found->second.progress;
  if (note.bytes < progress.done || note.bytes > progress.total)
    reader::reject("a transfer's progress lies outside it");
  count_up(link_.counts.bytes_received, note.bytes - progress.done);
  progress.done = note.bytes;
  if (found->second.core) found->second.core->report(progress);
  if (progress.done == progress.total) end(note.id, {});
}

void bulk_receivers::end(std::uint64_t id, const result<>& status) {
  const std::shared_ptr<bulk_core> core = std::move(moving_.at(id).core);
  moving_.erase(id);
  if (core) return core->finish(status);
  held_.front().awaits.reset();
  release_frames();
}

void bulk_receivers::hold(lane which, fabric::buffer&& frame) {
  link_.holds_frames = true;
  if (link_.external() != nullptr)
    external_of(link_)->check_queue(held_bytes_ + held_.size() * call_frame_overhead);
  if (which != lane::bulk) held_bytes_ += frame.size();
  if (which != lane::bulk) return held_.push_back({which, std::move(frame)});
  reader in{frame.view().subspan(sizeof(qos::frame_header))};
  const auto real_lane = static_cast<lane>(in.read_byte());
  const std::uint64_t id = in.read_size();
  const std::uint64_t size = in.read_size();
  in.expect_end();
  if (size < smallest_bulk_frame || size > largest_frame(link_.max_message()))
    reader::reject("a frame's transfer has a size that no frame has");
  held_.push_back({real_lane, {}, id, size});
  if (held_.size() == 1) release_frames();
}

void bulk_receivers::release_frames() {
  while (!held_.empty() && !held_.front().awaits) {
    held_frame next = std::move(held_.front());
    held_.pop_front();
    if (next.size == 0) held_bytes_ -= next.frame.size();
    net_.deliver(link_, next.which, next.frame);
  }
  link_.holds_frames = !held_.empty();
  if (held_.empty()) return;
  held_frame& next = held_.front();
  next.frame = net_.endpoint().buffers().take(next.size);
  accept(*next.awaits, {next.frame.data(), next.size}, nullptr).value();
}

void bulk_receivers::fail_all(const error& cause) {
  for (const auto& [label, each] : std::exchange(receives_, {})) each.core->finish(cause);
  while (!moving_.empty()) {
    const std::shared_ptr<bulk_core> core = std::move(moving_.begin()->second.core);
    moving_.erase(moving_.begin());
    if (core) core->finish(cause);
  }
  offers_.clear();
  held_.clear();
  held_bytes_ = 0;
}

}  // namespace odeon::detail
