#include <map>
#include <unordered_map>
#include <vector>

#include "transports/address.hpp"
#include "transports/datagram/envelope.hpp"
#include "transports/faults/faulty.hpp"

namespace odeon::fabric {
namespace {

fault_filter::outgoing outgoing_in(bytes datagram, endpoint_id to) {
  using enum fault_filter::outgoing::form;
  const datagram::envelope wrapped = *datagram::envelope::open(datagram, to);
  switch (wrapped.kind) {
    case datagram::content::whole:
      return {to, loose, wrapped.body.subspan(sizeof(tag))};
    case datagram::content::fragment:
      return {to, fragment, wrapped.body};
    case datagram::content::stream:
      return {to, repaired, wrapped.body};
    case datagram::content::farewell:
      break;
  }
  return {to, farewell, {}};
}

class faulty_port final : public datagram::port {
 public:
  faulty_port(std::unique_ptr<port> inner, fault_filter& filter, sleeper& driver)
      : inner_{std::move(inner)}, filter_{filter}, driver_{driver} {}

  [[nodiscard]] std::string_view name() const noexcept override { return inner_->name(); }
  [[nodiscard]] bytes contact() const noexcept override { return inner_->contact(); }
  [[nodiscard]] int descriptor() const noexcept override { return inner_->descriptor(); }
  [[nodiscard]] std::size_t largest() const noexcept override { return inner_->largest(); }
  [[nodiscard]] const clock& time() const noexcept override { return inner_->time(); }
  [[nodiscard]] bool reaches(endpoint_id id, bytes contact) const noexcept override {
    return inner_->reaches(id, contact);
  }
  void set_alarm(time_point due) override { inner_->set_alarm(due); }
  void disarm(bool signalled) override { inner_->disarm(signalled); }

  std::optional<place> resolve(endpoint_id id, bytes contact) override {
    const std::optional<place> found = inner_->resolve(id, contact);
    if (found) targets_[*found].id = id;
    return found;
  }

  void send(place to, bytes datagram) override {
    target& other = targets_.at(to);
    const fault_filter::outgoing next = outgoing_in(datagram, other.id);
    const fault_filter::fate fate = filter_.judge(next);
    if (fate.is_lost) return;
    if (next.what == fault_filter::outgoing::form::farewell) {
      // Nothing would send it later, and it must not overtake.
      release([to](const held& each) { return each.to == to; });
      return inner_->send(to, datagram);
    }
    held copy{to, {datagram.begin(), datagram.end()}};
    if (fate.flipped_bit)
      copy.datagram[*fate.flipped_bit / 8 % datagram.size()] ^= std::byte{1}
                                                                << *fate.flipped_bit % 8;
    other.last_due = std::max(other.last_due, time().now() + fate.delay);
    const time_point due = other.last_due + fate.lateness;
    if (fate.is_doubled) waiting_.emplace(due, copy);
    waiting_.emplace(due, std::move(copy));
    release_due();
    if (waiting_.empty()) return;
    filter_.wake_at(due);
    driver_.nudge();
  }

  std::optional<bytes> receive() override {
    release_due();
    return inner_->receive();
  }

  duration arm() override {
    const duration most = inner_->arm();
    if (waiting_.empty()) return most;
    return std::clamp(waiting_.begin()->first - time().now(), duration::zero(), most);
  }

 private:
  struct target {
    endpoint_id id = 0;
    time_point last_due;
  };

  struct held {
    place to;
    std::vector<std::byte> datagram;
  };

  void release(const auto& is_chosen) {
    std::erase_if(waiting_, [&](const auto& each) {
      if (!is_chosen(each.second)) return false;
      inner_->send(each.second.to, each.second.datagram);
      return true;
    });
  }

  void release_due() {
    for (; !waiting_.empty() && waiting_.begin()->first <= time().now();
         waiting_.erase(waiting_.begin()))
      inner_->send(waiting_.begin()->second.to, waiting_.begin()->second.datagram);
  }

  std::unique_ptr<port> inner_;
  fault_filter& filter_;
  sleeper& driver_;
  std::unordered_map<place, target> targets_;
  std::multimap<time_point, held> waiting_;
};

}  // namespace

std::uint64_t id_of(bytes address) {
  return address_view::parse(address)->id();
}

std::unique_ptr<datagram::port> with_faults(std::unique_ptr<datagram::port> inner,
                                            fault_filter& filter, sleeper& driver) {
  return std::make_unique<faulty_port>(std::move(inner), filter, driver);
}

}  // namespace odeon::fabric
