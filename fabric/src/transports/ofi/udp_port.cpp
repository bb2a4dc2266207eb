#include "transports/ofi/udp_port.hpp"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "transports/ofi/library.hpp"

namespace odeon::fabric::ofi {
namespace {

/// The provider needs no registration, and reads from its socket only into a posted buffer.
class udp_port final : public datagram::port {
 public:
  udp_port(library api, owned_info info)
      : api_{std::move(api)}, info_{std::move(info)}, inbox_(info_->ep_attr->max_msg_size) {}

  result<> open() {
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_MSG;
    queue.wait_obj = FI_WAIT_FD;
    fi_av_attr table{};
    const std::pair<const char*, std::function<int()>> steps[] = {
        {"fi_fabric", [&] { return make(fabric_, api_.fabric, info_->fabric_attr); }},
        {"fi_domain", [&] { return make(domain_, fi_domain, fabric_.get(), info_.get()); }},
        {"fi_cq_open", [&] { return make(queue_, fi_cq_open, domain_.get(), &queue); }},
        {"fi_control", [&] { return fi_control(&queue_->fid, FI_GETWAIT, &descriptor_); }},
        {"fi_av_open", [&] { return make(addresses_, fi_av_open, domain_.get(), &table); }},
        {"fi_endpoint", [&] { return make(endpoint_, fi_endpoint, domain_.get(), info_.get()); }},
        {"fi_ep_bind",
         [&] { return fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV); }},
        {"fi_ep_bind", [&] { return fi_ep_bind(endpoint_.get(), &addresses_->fid, 0); }},
        {"fi_enable", [&] { return fi_enable(endpoint_.get()); }},
        {"fi_getname", [&] { return learn_name(); }}};
    for (const auto& [call, step] : steps)
      if (const int code = step(); code != 0) return api_.failure(call, code);
    return {};
  }

  /// On loopback, whatever keeps a port's datagrams from itself keeps them from every peer. Later,
  /// that could not be told from a peer that does not poll.
  result<> check_loopback() {
    constexpr int most_tries = 1000;
    const std::optional<place> self = resolve(0, name_);
    if (!self) return error{errc::unavailable, "libfabric does not take the port's own address"};
    ssize_t code = 0;
    for (int tries = 0; tries < most_tries; ++tries) {
      code = fi_inject(endpoint_.get(), name_.data(), name_.size(), *self);
      if (receive()) {
        forget(*self);
        return {};
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return error{errc::unavailable,
                 fmt::format("UDP does not pass on lo: {}",
                             code != 0 ? api_.failure("fi_inject", code).what()
                                       : "no datagram arrives, as behind a firewall")};
  }

  [[nodiscard]] std::string_view name() const noexcept override { return udp_name; }
  [[nodiscard]] bytes contact() const noexcept override { return name_; }
  [[nodiscard]] int descriptor() const noexcept override { return descriptor_; }
  [[nodiscard]] std::size_t largest() const noexcept override { return inbox_.size(); }
  [[nodiscard]] const clock& time() const noexcept override { return time_; }

  [[nodiscard]] bool reaches(endpoint_id /*id*/, bytes other) const noexcept override {
    return other.size() == name_.size() &&
           std::ranges::equal(other.first(format_size), contact().first(format_size));
  }

  std::optional<place> resolve(endpoint_id /*id*/, bytes other) override {
    sockaddr_storage aligned{};
    std::memcpy(&aligned, &other[format_size], other.size() - format_size);
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    if (fi_av_insert(addresses_.get(), &aligned, 1, &address, 0, nullptr) != 1) return std::nullopt;
    return address;
  }

  void forget(place where) override {
    fi_addr_t address = where;
    fi_av_remove(addresses_.get(), &address, 1, 0);
  }

  void send(place to, bytes datagram) override {
    static_cast<void>(fi_inject(endpoint_.get(), datagram.data(), datagram.size(), to));
  }

  std::optional<bytes> receive() override {
    post();
    fi_cq_msg_entry entry;  // NOLINT(*-member-init): the provider fills it.
    const ssize_t found = fi_cq_read(queue_.get(), &entry, 1);
    if (found == -FI_EAVAIL) {
      fi_cq_err_entry failed{};
      is_posted_ = fi_cq_readerr(queue_.get(), &failed, 0) <= 0;
    }
    if (found != 1) return std::nullopt;
    is_posted_ = false;
    return bytes{inbox_}.first(std::min(entry.len, inbox_.size()));
  }

  duration arm() override {
    post();
    fid* queue = &queue_->fid;
    return fi_trywait(fabric_.get(), &queue, 1) == -FI_EAGAIN ? duration::zero() : duration::max();
  }

 private:
  /// A name is the provider's format of addresses, then a `sockaddr`.
  static constexpr std::size_t format_size = sizeof(fi_info::addr_format);

  template <class T>
  using handle = std::unique_ptr<T, void (*)(T*)>;

  template <class T, class Open, class... Args>
  static int make(handle<T>& object, Open open, Args... args) {
    T* made = nullptr;
    const int code = open(args..., &made, nullptr);
    if (code == 0) object = {made, [](T* closing) { fi_close(&closing->fid); }};
    return code;
  }

  int learn_name() {
    std::size_t size = sizeof(sockaddr_storage);
    name_.resize(format_size + size);
    std::memcpy(name_.data(), &info_->addr_format, format_size);
    const int code = fi_getname(&endpoint_->fid, &name_[format_size], &size);
    name_.resize(format_size + size);
    return code;
  }

  void post() {
    if (!is_posted_)
      is_posted_ = fi_recv(endpoint_.get(), inbox_.data(), inbox_.size(), nullptr, FI_ADDR_UNSPEC,
                           &context_) == 0;
  }

  library api_;
  owned_info info_;
  real_clock time_;
  std::vector<std::byte> name_;
  std::vector<std::byte> inbox_;
  fi_context2 context_{};
  bool is_posted_ = false;
  int descriptor_ = -1;
  handle<fid_fabric> fabric_{nullptr, nullptr};
  handle<fid_domain> domain_{nullptr, nullptr};
  handle<fid_cq> queue_{nullptr, nullptr};
  handle<fid_av> addresses_{nullptr, nullptr};
  handle<fid_ep> endpoint_{nullptr, nullptr};
};

}  // namespace

result<std::unique_ptr<datagram::port>> open_udp_port(std::string_view interface) {
  auto api = library::load("udp");
  if (!api) return api.error();
  auto info = find_provider(*api, "udp", interface, FI_EP_DGRAM);
  if (!info) return info.error();
  auto opened = std::make_unique<udp_port>(std::move(*api), std::move(*info));
  if (const result<> ready = opened->open(); !ready) return ready.error();
  if (interface == "lo")
    if (const result<> passes = opened->check_loopback(); !passes) return passes.error();
  return std::unique_ptr<datagram::port>{std::move(opened)};
}

}  // namespace odeon::fabric::ofi
