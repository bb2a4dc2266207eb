#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/completion_queue.hpp"

namespace odeon::fabric {

/// The number by which a `fault_filter` knows the endpoint at that address. Throws
/// `errc::invalid_argument` for bytes that are no address.
std::uint64_t id_of(bytes address);

/// Decides what happens to all that an endpoint sends, on any transport but `self`. Such an
/// endpoint maps no peer's memory and uses no RDMA. Any thread that sends may call it, and it must
/// not call the endpoint.
class fault_filter {
 public:
  struct outgoing {
    enum class form : std::uint8_t {
      packet,    ///< Of a reliable transport. All the others are datagrams.
      loose,     ///< A whole message of `post_loose`.
      fragment,  ///< A part of one.
      repaired,  ///< What a `repair` wrote.
      farewell,  ///< The endpoint closes. This is never delayed.
    };

    std::uint64_t to;
    form what;
    bytes body;
  };

  struct fate {
    /// What follows it to the same endpoint does not overtake it.
    duration delay{};
    // The rest apply only to datagrams.
    /// A further delay, during which it is overtaken.
    duration lateness{};
    bool is_lost = false;
    bool is_doubled = false;
    /// Modulo the datagram's bits.
    std::optional<std::uint64_t> flipped_bit{};
  };

  virtual fate judge(const outgoing& next) = 0;
  /// Whether a reliable transport must keep back what is for that endpoint.
  [[nodiscard]] virtual bool is_cut(std::uint64_t to) = 0;
  /// For a virtual clock: the endpoint's `progress` has work at that time.
  virtual void wake_at(time_point /*due*/) {}

 protected:
  ~fault_filter() = default;
};

}  // namespace odeon::fabric
