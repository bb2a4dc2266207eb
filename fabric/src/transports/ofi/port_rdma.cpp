#include <rdma/fi_rma.h>
#include <sys/resource.h>

#include <algorithm>
#include <functional>

#include "base/copy.hpp"
#include "base/random.hpp"
#include "transports/ofi/port.hpp"

namespace odeon::fabric::ofi {
namespace {

/// Long enough for the full rate, and short enough that messages get their turn on the connection.
constexpr std::size_t largest_transfer = std::size_t{1} << 20;

/// The environment turns the registration cache off only if we are the first in this process to
/// load libfabric. This flag of the verbs provider, which is in no public header, bypasses it.
constexpr std::uint64_t verbs_no_cache = std::uint64_t{1} << 60;

/// rxm registers its buffers almost 17 MiB at a time, as traffic needs them. When it cannot, it
/// only asks us to try again, for ever.
constexpr std::size_t provider_headroom = std::size_t{20} << 20;

}  // namespace

result<port::owned<fid_mr>> port::register_memory(std::span<std::byte> memory,
                                                  std::uint64_t access) {
  // Where we choose the key, it is all that keeps a stranger on the network out of this memory.
  const result<std::uint64_t> random = random_word();
  if (!random) return random.error();
  const std::size_t key_bits = 8 * info_->domain_attr->mr_key_size;
  const std::uint64_t key = key_bits > 0 && key_bits < 64 ? *random >> (64 - key_bits) : *random;

  fid_mr* created = nullptr;
  int code = fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0, key,
                       is_verbs() ? verbs_no_cache : 0, &created, nullptr);
  if (code != 0) return api_.failure("fi_mr_reg", code);
  owned<fid_mr> handle{created};
  if (demands(FI_MR_ENDPOINT)) {
    code = fi_mr_bind(created, &endpoint_->fid, 0);
    if (code == 0) code = fi_mr_enable(created);
    if (code != 0) return api_.failure("fi_mr_bind", code);
  }
  return handle;
}

bool port::is_locking_limited() const noexcept {
  rlimit limit{};
  return pins_memory() && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
         limit.rlim_cur != RLIM_INFINITY;
}

result<> port::check_headroom() {
  if (!is_locking_limited()) return {};
  // Each registration counts against the limit, even of pages that are locked already.
  const std::span<std::byte> locked{memory_.get(), (receive_slots + send_slots) * slot_bytes};
  std::vector<owned<fid_mr>> probes;
  while (probes.size() * locked.size() < provider_headroom) {
    auto probe = register_memory(locked, FI_SEND);
    if (!probe) return probe.error();
    probes.push_back(std::move(*probe));
  }
  return {};
}

bool port::is_starved() {
  if (has_posted_slot_) return false;
  // A queue that is only full has room again long before this.
  constexpr duration patience = std::chrono::seconds{1};
  const time_point now = real_clock{}.now();
  if (!refused_since_) refused_since_ = now;
  return now - *refused_since_ > patience && !check_headroom();
}

std::optional<nic_registration> port::register_memory(std::span<std::byte> memory) {
  auto handle = register_memory(memory, FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE);
  if (!handle || !check_headroom()) return std::nullopt;
  const nic_address start{
      demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(memory.data()) : 0,
      fi_mr_key(handle->get())};
  enrolled_.emplace(memory.data(), registration{memory.size(), std::move(*handle)});
  return nic_registration{memory, start};
}

std::optional<nic_registration> port::register_source(bytes memory) {
  const std::span<std::byte> pages{const_cast<std::byte*>(memory.data()), memory.size()};
  auto handle = register_memory(pages, FI_WRITE);
  if (!handle || !check_headroom()) return std::nullopt;
  sources_.push_back({memory, std::move(*handle)});
  // Memory that no peer reaches may have the key 0, so its handle tells it from another's.
  return nic_registration{pages,
                          {0, reinterpret_cast<std::uintptr_t>(sources_.back().handle.get())}};
}

std::shared_ptr<fid_mr> port::source_of(const transfer& part) const noexcept {
  const auto found = std::ranges::find_if(sources_, [&](const source& each) {
    return std::less_equal<>{}(each.memory.data(), part.local.data()) &&
           std::less_equal<>{}(std::to_address(part.local.end()),
                               std::to_address(each.memory.end()));
  });
  return part.is_write && found != sources_.end() ? found->handle : nullptr;
}

void port::withdraw(const nic_registration& known) noexcept {
  const auto is_it = [&](const source& each) {
    return each.memory.data() == known.memory.data() &&
           reinterpret_cast<std::uintptr_t>(each.handle.get()) == known.start.key;
  };
  if (std::erase_if(sources_, is_it) != 0) return;
  const auto [first, last] = enrolled_.equal_range(known.memory.data());
  const auto found = std::find_if(first, last, [&](const auto& each) {
    return fi_mr_key(each.second.handle.get()) == known.start.key;
  });
  odeon::detail::check(found != last, "only enrolled memory is withdrawn");
  enrolled_.erase(found);
}

std::optional<void*> port::descriptor_of(std::span<std::byte> memory) const noexcept {
  if (!demands(FI_MR_LOCAL)) return nullptr;
  const auto after = enrolled_.upper_bound(memory.data());
  if (after == enrolled_.begin()) return std::nullopt;
  const auto& [start, known] = *std::prev(after);
  if (static_cast<std::size_t>(memory.data() - start) + memory.size() > known.size)
    return std::nullopt;
  return fi_mr_desc(known.handle.get());
}

const slot* port::start(fi_addr_t to, const transfer& wanted, bool may_copy, session& owner) {
  transfer part = wanted;
  const auto shorten = [&](std::size_t most) {
    part.local = part.local.first(std::min(part.local.size(), most));
  };
  shorten(std::min(largest_transfer, info_->ep_attr->max_msg_size));
  std::shared_ptr<fid_mr> read_from = source_of(part);
  const std::optional<void*> direct =
      read_from ? fi_mr_desc(read_from.get()) : descriptor_of(part.local);
  std::vector<slot*>& idle = direct ? idle_bare_ : idle_sends_;
  if (idle.empty() || (!direct && !may_copy)) return nullptr;
  slot& next = *idle.back();
  if (!direct) {
    shorten(slot_bytes);
    if (part.is_write) copy_bytes(part.local, next.data);
  }

  const iovec local{direct ? part.local.data() : next.data, part.local.size()};
  void* descriptor = direct.value_or(region_descriptor_);
  const fi_rma_iov remote{part.remote.address, part.local.size(), part.remote.key};
  const fi_msg_rma message{&local, &descriptor, 1, to, &remote, 1, &next.context, 0};
  // Without FI_DELIVERY_COMPLETE, a write over TCP completes before it lands.
  const ssize_t code =
      part.is_write ? fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                    : fi_readmsg(endpoint_.get(), &message, FI_COMPLETION);
  if (code != 0) return nullptr;
  has_posted_slot_ = true;
  sources_in_use_[static_cast<std::size_t>(&next - slots_.data())] = std::move(read_from);
  next.part = part;
  next.peer = to;
  next.owner = &owner;
  next.is_posted = true;
  idle.pop_back();
  return &next;
}

}  // namespace odeon::fabric::ofi
