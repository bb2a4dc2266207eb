// The baseline of bare libfabric, on the provider beneath `ofi:tcp`: odeon-bench-libfabric
// WORKLOAD.

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "ping_pong.hpp"
#include "process_pair.hpp"

namespace bench {
namespace {

void check(ssize_t status, const char* call) {
  if (status < 0) {
    throw std::runtime_error{std::string{call} + ": " + fi_strerror(static_cast<int>(-status))};
  }
}

struct closer {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
  void operator()(auto* object) const noexcept { fi_close(&object->fid); }
};

template <class T>
using owned = std::unique_ptr<T, closer>;

/// Owns what `create` stores through its argument.
template <class T>
owned<T> open(const char* call, auto create) {
  T* object = nullptr;
  check(create(&object), call);
  return owned<T>{object};
}

owned<fi_info> tcp_on_loopback() {
  const owned<fi_info> hints{fi_allocinfo()};
  if (!hints) throw std::bad_alloc{};
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->fabric_attr->prov_name = strdup("tcp");
  return open<fi_info>("fi_getinfo", [&](auto out) {
    return fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", nullptr, FI_SOURCE, hints.get(), out);
  });
}

/// The leanest use of a reliable endpoint: no tags, no locks, no wait object and no completion for
/// a small send.
class libfabric_link {
 public:
  explicit libfabric_link(const process_pair& pair) : info_{tcp_on_loopback()} {
    fabric_ = open<fid_fabric>(
        "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = open<fid_domain>(
        "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_cq_attr polled{};
    polled.format = FI_CQ_FORMAT_CONTEXT;
    queue_ = open<fid_cq>(
        "fi_cq_open", [&](auto out) { return fi_cq_open(domain_.get(), &polled, out, nullptr); });
    fi_av_attr plain{};
    peers_ = open<fid_av>(
        "fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &plain, out, nullptr); });
    endpoint_ = open<fid_ep>("fi_endpoint", [&](auto out) {
      return fi_endpoint(domain_.get(), info_.get(), out, nullptr);
    });
    check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &peers_->fid, 0), "fi_ep_bind");
    check(fi_enable(endpoint_.get()), "fi_enable");

    std::array<std::byte, FI_NAME_MAX> name{};
    std::size_t size = name.size();
    check(fi_getname(&endpoint_->fid, name.data(), &size), "fi_getname");
    const auto theirs = pair.exchange(name);
    check(fi_av_insert(peers_.get(), theirs.data(), 1, &peer_, 0, nullptr), "fi_av_insert");
  }

  void send(words message) {
    const bool is_small = message.size_bytes() <= info_->tx_attr->inject_size;
    const auto post = [&] {
      return is_small ? fi_inject(endpoint_.get(), message.data(), message.size_bytes(), peer_)
                      : fi_send(endpoint_.get(), message.data(), message.size_bytes(), nullptr,
                                peer_, nullptr);
    };
    ssize_t status = 0;
    while ((status = post()) == -FI_EAGAIN) fi_cq_read(queue_.get(), nullptr, 0);
    check(status, "sending");
    if (!is_small) complete();
  }

  void receive(words message) {
    check(fi_recv(endpoint_.get(), message.data(), message.size_bytes(), nullptr, peer_, nullptr),
          "fi_recv");
    complete();
  }

 private:
  void complete() {
    fi_cq_entry done{};
    ssize_t status = -FI_EAGAIN;
    while (status == -FI_EAGAIN) status = fi_cq_read(queue_.get(), &done, 1);
    check(status, "fi_cq_read");
  }

  owned<fi_info> info_;
  owned<fid_fabric> fabric_;
  owned<fid_domain> domain_;
  owned<fid_cq> queue_;
  owned<fid_av> peers_;
  owned<fid_ep> endpoint_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
};

int run(std::span<char*> arguments) {
  const std::map<std::string_view, void (*)(libfabric_link&, int)> workloads{
      {"latency", measure_latency},
      {"sizes", measure_sizes},
  };
  const auto workload = pick_workload(workloads, arguments);
  const process_pair pair;
  bind_to_cpu(pair.rank());
  libfabric_link link{pair};
  workload(link, pair.rank());
  pair.meet();
  pair.join();
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([=] { return bench::run({argv, argv + argc}); });
}
