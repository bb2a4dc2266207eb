#include "transports/ofi/port.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/copy.hpp"
#include "base/system.hpp"

namespace odeon::fabric::ofi {
namespace {

/// Not a power of two, or the headers of all slots would share one set of the cache.
constexpr std::size_t slot_stride = port::slot_bytes + 2 * cache_line;
constexpr std::size_t memory_bytes = (port::receive_slots + port::send_slots) * slot_stride;
/// A name starts with the provider's format of addresses.
constexpr std::size_t format_bytes = sizeof(fi_info::addr_format);

std::size_t join(std::byte* into, bytes header, bytes payload) noexcept {
  copy_bytes(payload, copy_bytes(header, into));
  return header.size() + payload.size();
}

/// The code, if it is an error that trying again does not mend, or else 0.
int hard_failure(ssize_t code) noexcept {
  return code < 0 && code != -FI_EAGAIN && code != -FI_EAVAIL ? static_cast<int>(code) : 0;
}

}  // namespace

result<std::unique_ptr<port>> port::open(std::string_view provider, std::string_view interface) {
  // Or `fi_av_remove` leaves the connection open. libfabric reads this once, as it starts.
  ::setenv("FI_AV_REMOVE_CLEANUP", "1", /*replace=*/0);
  auto api = library::load(provider);
  if (!api) return api.error();
  auto info = find_provider(*api, provider, interface);
  if (!info) return info.error();
  if ((*info)->ep_attr->max_msg_size < slot_bytes)
    return error{errc::unavailable, "the provider's messages are too small"};

  std::unique_ptr<port> opened{new port{std::move(*api), std::move(*info)}};
  for (auto step : {&port::open_queue, &port::open_endpoint, &port::learn_name, &port::open_slots,
                    &port::check_headroom}) {
    const result<> done = (*opened.*step)();
    if (done) continue;
    if (!opened->is_locking_limited()) return done.error();
    // A NIC's queues are locked memory too, so any step may be the one that runs out.
    return error{done.error().code(),
                 std::string{done.error().what()} + " (ulimit -l should allow at least 64 MiB)"};
  }
  return opened;
}

template <class T, class Open>
result<> port::create(owned<T>& object, std::string_view call, Open open) {
  T* created = nullptr;
  if (const int code = open(&created); code != 0) return api_.failure(call, code);
  object.reset(created);
  return {};
}

result<> port::open_queue() {
  auto done = create(fabric_, "fi_fabric",
                     [&](auto out) { return api_.fabric(info_->fabric_attr, out, nullptr); });
  if (!done) return done;
  done = create(domain_, "fi_domain",
                [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
  if (!done) return done;

  fi_cq_attr attributes{};
  attributes.size = slots_.size();
  attributes.format = FI_CQ_FORMAT_MSG;
  attributes.wait_obj = FI_WAIT_FD;
  const auto open = [&](auto out) { return fi_cq_open(domain_.get(), &attributes, out, nullptr); };
  if (create(queue_, "fi_cq_open", open) && fi_control(&queue_->fid, FI_GETWAIT, &descriptor_) == 0)
    return {};
  descriptor_ = -1;
  attributes.wait_obj = FI_WAIT_NONE;
  return create(queue_, "fi_cq_open", open);
}

result<> port::open_endpoint() {
  fi_av_attr attributes{};
  auto done = create(addresses_, "fi_av_open", [&](auto out) {
    return fi_av_open(domain_.get(), &attributes, out, nullptr);
  });
  if (!done) return done;
  done = create(endpoint_, "fi_endpoint",
                [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
  if (!done) return done;
  int code = fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV);
  if (code == 0) code = fi_ep_bind(endpoint_.get(), &addresses_->fid, 0);
  if (code != 0) return api_.failure("fi_ep_bind", code);
  code = fi_enable(endpoint_.get());
  if (code != 0) return api_.failure("fi_enable", code);
  return {};
}

result<> port::learn_name() {
  std::size_t size = FI_NAME_MAX;
  name_.resize(format_bytes + size);
  std::memcpy(name_.data(), &info_->addr_format, format_bytes);
  if (const int code = fi_getname(&endpoint_->fid, &name_[format_bytes], &size); code != 0)
    return api_.failure("fi_getname", code);
  // Names that are text stay padded with zeros, so that they too have one size.
  if (info_->addr_format != FI_ADDR_STR) name_.resize(format_bytes + size);
  return {};
}

result<> port::open_slots() {
  void* const memory =
      ::mmap(nullptr, memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return system_failure("mmap");
  memory_.reset(static_cast<std::byte*>(memory));
  auto registered =
      register_memory({memory_.get(), memory_bytes}, FI_SEND | FI_RECV | FI_READ | FI_WRITE);
  if (!registered) return registered.error();
  region_ = std::move(*registered);
  region_descriptor_ = fi_mr_desc(region_.get());

  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (i < receive_slots + send_slots) slots_[i].data = memory_.get() + i * slot_stride;
    slots_[i].is_receive = i < receive_slots;
    release(slots_[i]);
  }
  post_receives();
  if (receives_posted_ == 0) return error{errc::unavailable, "fi_recv: the provider takes none"};
  return {};
}

bool port::is_compatible(bytes other_name) const noexcept {
  return other_name.size() == name_.size() &&
         std::ranges::equal(other_name.first(format_bytes), name().first(format_bytes));
}

std::optional<fi_addr_t> port::resolve(bytes other_name) {
  // Aligned for a `sockaddr`, and ending in zeros whatever the peer sent.
  alignas(std::max_align_t) std::array<std::byte, 2 * FI_NAME_MAX> padded{};
  std::ranges::copy(other_name.subspan(format_bytes), padded.begin());
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(addresses_.get(), padded.data(), 1, &address, 0, nullptr) != 1)
    return std::nullopt;
  return address;
}

port::outcome port::refusal(ssize_t code) noexcept {
  if (code == -FI_EAGAIN) return outcome::busy;
  send_failure_ = static_cast<int>(code);
  return outcome::failed;
}

port::outcome port::inject(fi_addr_t to, bytes header, bytes payload) {
  std::array<std::byte, largest_injection> message;
  const std::size_t size = join(message.data(), header, payload);
  const ssize_t code = fi_inject(endpoint_.get(), message.data(), size, to);
  return code == 0 ? outcome::injected : refusal(code);
}

port::outcome port::send(fi_addr_t to, bytes header, bytes payload, session& owner) {
  if (idle_sends_.empty()) return outcome::no_slot;
  slot& next = *idle_sends_.back();
  const std::size_t size = join(next.data, header, payload);
  const ssize_t code =
      fi_send(endpoint_.get(), next.data, size, region_descriptor_, to, &next.context);
  if (code == -FI_EAGAIN && is_starved()) return outcome::starved;
  if (code != 0) return refusal(code);
  has_posted_slot_ = true;
  next.owner = &owner;
  next.is_posted = true;
  idle_sends_.pop_back();
  return outcome::posted;
}

std::span<slot* const> port::reap() {
  post_receives();
  std::size_t count = 0;
  const auto complete = [&](void* context, std::size_t size, bool has_failed) {
    // An error that belongs to no operation, such as that of an injection, has no context.
    auto* const done = static_cast<slot*>(context);
    if (done == nullptr || !std::exchange(done->is_posted, false)) return;
    done->size = std::min(size, slot_bytes);
    done->has_failed = has_failed;
    if (done->is_receive) {
      receives_seen_ = std::max(receives_seen_, done->serial + 1);
    } else if (const transfer& part = done->part; part.token != nullptr) {
      done->serial = receives_seen_;
      if (!part.is_write && done->data != nullptr && !has_failed)
        copy_bytes({done->data, part.local.size()}, part.local.data());
    }
    reaped_[count++] = done;
  };

  std::array<fi_cq_msg_entry, slot_count> entries;
  const ssize_t found = fi_cq_read(queue_.get(), entries.data(), entries.size());
  queue_failure_ = hard_failure(found);
  if (found > 0) {
    for (const fi_cq_msg_entry& entry : std::span{entries}.first(static_cast<std::size_t>(found)))
      complete(entry.op_context, entry.len, false);
  } else if (found == -FI_EAVAIL) {
    if (fi_cq_err_entry entry{}; fi_cq_readerr(queue_.get(), &entry, 0) > 0)
      complete(entry.op_context, 0, true);
  }
  return std::span{reaped_}.first(count);
}

void port::release(slot& done) {
  if (done.is_receive) return idle_receives_.push_back(&done);
  done.part.token = nullptr;
  sources_in_use_[static_cast<std::size_t>(&done - slots_.data())].reset();
  (done.data != nullptr ? idle_sends_ : idle_bare_).push_back(&done);
}

void port::post_receives() {
  for (; !idle_receives_.empty(); idle_receives_.pop_back()) {
    slot& next = *idle_receives_.back();
    const ssize_t code = fi_recv(endpoint_.get(), next.data, slot_bytes, region_descriptor_,
                                 FI_ADDR_UNSPEC, &next.context);
    receive_failure_ = hard_failure(code);
    if (code != 0) return;
    next.is_posted = true;
    next.serial = receives_posted_++;
  }
}

bool port::has_earlier_receive(const slot& done) const noexcept {
  return std::ranges::any_of(std::span{slots_}.first(receive_slots), [&](const slot& other) {
    return other.is_posted && other.serial < done.serial;
  });
}

bool port::may_sleep() {
  post_receives();
  fid* queue = &queue_->fid;
  return descriptor_ < 0 || fi_trywait(fabric_.get(), &queue, 1) != -FI_EAGAIN;
}

void port::unmap::operator()(std::byte* memory) const noexcept {
  ::munmap(memory, memory_bytes);
}

}  // namespace odeon::fabric::ofi
