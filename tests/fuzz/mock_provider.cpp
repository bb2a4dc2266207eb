#include "fuzz/mock_provider.hpp"

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sanitizer/asan_interface.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "odeon/fabric/error.hpp"
#include "transports/address.hpp"

namespace odeon::fuzz {
namespace {

mock_provider*& current_provider() noexcept {
  static mock_provider* only = nullptr;
  return only;
}

/// An `fi_info` and all that it points to.
struct whole_info : fi_info {
  explicit whole_info(bool is_like_verbs) : fi_info{} {
    caps = FI_MSG | FI_RMA;
    tx_attr = &sending;
    rx_attr = &receiving;
    ep_attr = &endpoint;
    domain_attr = &domain;
    fabric_attr = &fabric;
    sending.inject_size = 128;
    endpoint.max_msg_size = std::size_t{1} << 30;
    if (is_like_verbs) domain.mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED;
    fabric.prov_name = const_cast<char*>(is_like_verbs ? "verbs" : "mock");
  }

  fi_tx_attr sending{};
  fi_rx_attr receiving{};
  fi_ep_attr endpoint{};
  fi_domain_attr domain{};
  fi_fabric_attr fabric{};
  /// The caller allocates the provider's name in hints.
  bool is_hints = false;
};

/// One of libfabric's tables of functions, with only those that `fill` sets.
template <class Table, class Fill>
Table* table_of(Fill fill) {
  static Table table = [&] {
    Table made{};
    made.size = sizeof made;
    fill(made);
    return made;
  }();
  return &table;
}

}  // namespace

/// The functions that libfabric would have.
struct mock_calls {
  static mock_provider& self() noexcept { return *current_provider(); }

  static fi_info* dupinfo(const fi_info* original) {
    auto* const copy = new whole_info{self().is_like_verbs_};
    copy->is_hints = original == nullptr;
    return copy;
  }

  static void freeinfo(fi_info* info) {
    auto* const whole = static_cast<whole_info*>(info);
    if (whole->is_hints) std::free(whole->fabric.prov_name);
    delete whole;
  }

  static int getinfo(std::uint32_t, const char*, const char*, std::uint64_t, const fi_info* hints,
                     fi_info** offers) {
    *offers = dupinfo(hints);
    return 0;
  }

  static const char* strerror(int) { return "the mock refuses"; }

  template <class Object>
  static int hand_out(Object& object, Object** out) {
    object.fid.ops = table_of<fi_ops>([](fi_ops& ops) {
      ops.close = [](fid* closed) {
        if (closed != &self().endpoint_.fid) return 0;
        for (const auto memory : self().poisoned_)
          ASAN_UNPOISON_MEMORY_REGION(memory.data(), memory.size());
        return 0;
      };
      ops.bind = [](fid*, fid*, std::uint64_t) { return 0; };
      ops.control = [](fid*, int command, void*) { return command == FI_ENABLE ? 0 : -FI_ENOSYS; };
    });
    *out = &object;
    return 0;
  }

  static int open_fabric(fi_fabric_attr*, fid_fabric** out, void*) {
    self().fabric_.ops =
        table_of<fi_ops_fabric>([](fi_ops_fabric& ops) { ops.domain = open_domain; });
    return hand_out(self().fabric_, out);
  }

  static int open_domain(fid_fabric*, fi_info*, fid_domain** out, void*) {
    self().domain_.ops = table_of<fi_ops_domain>([](fi_ops_domain& ops) {
      ops.av_open = open_table;
      ops.cq_open = open_queue;
      ops.endpoint = open_endpoint;
    });
    self().domain_.mr = table_of<fi_ops_mr>([](fi_ops_mr& ops) {
      ops.reg = [](fid*, const void*, std::size_t, std::uint64_t, std::uint64_t, std::uint64_t,
                   std::uint64_t, fid_mr** registration, void*) {
        fid_mr& added = self().registrations_.emplace_back();
        added.key = self().registrations_.size();
        return hand_out(added, registration);
      };
    });
    return hand_out(self().domain_, out);
  }

  static int open_table(fid_domain*, fi_av_attr*, fid_av** out, void*) {
    self().table_.ops = table_of<fi_ops_av>([](fi_ops_av& ops) {
      ops.insert = [](fid_av*, const void* name, std::size_t, fi_addr_t* number, std::uint64_t,
                      void*) {
        mock_provider::address address = 0;
        std::memcpy(&address, name, sizeof address);
        if (address == 0) return 0;
        *number = self().addresses_.size();
        self().addresses_.push_back(address);
        return 1;
      };
      ops.lookup = [](fid_av*, fi_addr_t number, void* name, std::size_t*) {
        std::memcpy(name, &self().addresses_.at(number), sizeof(mock_provider::address));
        return 0;
      };
      ops.remove = [](fid_av*, fi_addr_t* number, std::size_t, std::uint64_t) {
        for (std::size_t i = self().held_.size(); i-- > 0;)
          if (self().held_[i].peer == *number) self().release(i, true);
        return 0;
      };
    });
    return hand_out(self().table_, out);
  }

  static int open_queue(fid_domain*, fi_cq_attr*, fid_cq** out, void*) {
    self().queue_.ops = table_of<fi_ops_cq>([](fi_ops_cq& ops) {
      ops.read = [](fid_cq*, void* entries, std::size_t room) -> ssize_t {
        if (self().queue_refusal != 0) return self().queue_refusal;
        auto& done = self().completed_;
        if (done.empty()) return -FI_EAGAIN;
        std::size_t count = 0;
        for (; count < room && !done.empty() && !done.front().has_failed; done.pop_front())
          static_cast<fi_cq_msg_entry*>(entries)[count++] = {done.front().context, 0,
                                                             done.front().memory.size()};
        return count == 0 ? -FI_EAVAIL : static_cast<ssize_t>(count);
      };
      ops.readerr = [](fid_cq*, fi_cq_err_entry* entry, std::uint64_t) -> ssize_t {
        entry->op_context = self().completed_.front().context;
        self().completed_.pop_front();
        return 1;
      };
    });
    return hand_out(self().queue_, out);
  }

  static int open_endpoint(fid_domain*, fi_info*, fid_ep** out, void*) {
    fid_ep& endpoint = self().endpoint_;
    endpoint.cm = table_of<fi_ops_cm>([](fi_ops_cm& ops) {
      ops.getname = [](fid*, void* name, std::size_t* size) {
        std::memset(name, 0xff, *size = sizeof(mock_provider::address));
        return 0;
      };
    });
    endpoint.msg = table_of<fi_ops_msg>([](fi_ops_msg& ops) {
      ops.recv = receive;
      ops.inject = inject;
      ops.send = send;
    });
    endpoint.rma =
        table_of<fi_ops_rma>([](fi_ops_rma& ops) { ops.readmsg = ops.writemsg = transfer; });
    return hand_out(endpoint, out);
  }

  static ssize_t receive(fid_ep*, void* into, std::size_t size, void*, fi_addr_t, void* context) {
    if (self().receive_refusal != 0) return self().receive_refusal;
    self().receives_.push_back({context, {static_cast<std::byte*>(into), size}});
    return 0;
  }

  static ssize_t inject(fid_ep*, const void* message, std::size_t size, fi_addr_t to) {
    if (self().refusal != 0) return self().refusal;
    self().on_send(self().addresses_.at(to), {static_cast<const std::byte*>(message), size});
    return 0;
  }

  static ssize_t send(fid_ep* from, const void* message, std::size_t size, void*, fi_addr_t to,
                      void* context) {
    const ssize_t code = inject(from, message, size, to);
    if (code == 0) self().start({context, {}, to});
    return code;
  }

  static ssize_t transfer(fid_ep*, const fi_msg_rma* wanted, std::uint64_t) {
    if (self().refusal != 0) return self().refusal;
    const iovec& local = *wanted->msg_iov;
    self().start(
        {wanted->context, {static_cast<std::byte*>(local.iov_base), local.iov_len}, wanted->addr});
    return 0;
  }

  static void* find(std::string_view name) {
    if (name == "fi_getinfo") return reinterpret_cast<void*>(getinfo);
    if (name == "fi_dupinfo") return reinterpret_cast<void*>(dupinfo);
    if (name == "fi_freeinfo") return reinterpret_cast<void*>(freeinfo);
    if (name == "fi_fabric") return reinterpret_cast<void*>(open_fabric);
    return name == "fi_strerror" ? reinterpret_cast<void*>(strerror) : nullptr;
  }
};

mock_provider::mock_provider(bool is_like_verbs) : is_like_verbs_{is_like_verbs} {
  detail::check(std::exchange(current_provider(), this) == nullptr, "there is one mock provider");
}

mock_provider::~mock_provider() {
  current_provider() = nullptr;
}

blob mock_provider::name_of(address peer) {
  return join(std::uint32_t{FI_FORMAT_UNSPEC}, peer);
}

blob mock_provider::address_of(address peer, const fabric::endpoint& like) {
  blob whole = join(like.address());
  const auto replace = [&](const blob& old, const blob& with) {
    std::ranges::copy(with, std::ranges::find_end(whole, old).begin());
  };
  const auto own = fabric::address_view::parse(like.address()).value();
  replace(join(own.contact("ofi:mock").value()), name_of(peer));
  replace(join(own.id()), join(fabric::endpoint_id{peer}));
  return whole;
}

void mock_provider::arrive(bytes message) {
  if (receives_.empty()) return;
  operation filled = receives_.front();
  receives_.pop_front();
  const std::span<std::byte> room = filled.memory;
  filled.memory = room.first(std::min(room.size(), message.size()));
  ASAN_POISON_MEMORY_REGION(room.data(), room.size());
  ASAN_UNPOISON_MEMORY_REGION(room.data(), filled.memory.size());
  poisoned_.push_back(room);
  std::ranges::copy(message.first(filled.memory.size()), room.begin());
  start(filled);
}

void mock_provider::start(const operation& started) {
  if (is_holding) return held_.push_back(started);
  complete(started);
}

void mock_provider::release(std::size_t which, bool has_failed) {
  if (held_.empty()) return;
  const auto chosen = held_.begin() + static_cast<std::ptrdiff_t>(which % held_.size());
  chosen->has_failed = has_failed;
  complete(*chosen);
  held_.erase(chosen);
}

void mock_provider::complete(const operation& done) {
  // A transfer may use its memory to the last, so that must still be there.
  if (done.peer != FI_ADDR_NOTAVAIL && !done.memory.empty())
    done.memory.front() = done.memory.back();
  completed_.push_back(done);
}

}  // namespace odeon::fuzz

// NOLINTBEGIN(readability-identifier-naming): the linker's --wrap chooses these names.
extern "C" {

void* __real_dlopen(const char* file, int mode);
void* __real_dlvsym(void* handle, const char* name, const char* version);

void* __wrap_dlopen(const char* file, int mode) {
  const bool is_libfabric = file != nullptr && std::string_view{file}.starts_with("libfabric");
  return __real_dlopen(is_libfabric ? nullptr : file, mode);
}

/// The sanitizers call it too, with `RTLD_NEXT`, before instrumented code can run.
#if defined(__clang__)
__attribute__((no_sanitize("address", "undefined", "coverage")))
#endif
void* __wrap_dlvsym(
    void* handle, const char* name, const char* version) {
  if (handle == RTLD_NEXT || handle == RTLD_DEFAULT) return __real_dlvsym(handle, name, version);
  return odeon::fuzz::mock_calls::find(name);
}

/// `std::chrono::steady_clock::now`.
odeon::duration::rep __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
  odeon::fuzz::mock_provider* const provider = odeon::fuzz::current_provider();
  return provider != nullptr ? (provider->now += provider->tick).time_since_epoch().count() : 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
