#pragma once

#include <caf/actor_cast.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "odeon/actors/tagged_message.hpp"
#include "odeon/personas/detail/futures/plain_operation.hpp"
#include "odeon/runtime/server.hpp"

namespace odeon {

enum class log_level : std::uint8_t { debug, info, warning, error };

namespace detail {

class rank_services;

/// The part of `runtime` for services and their clients. Any thread may call it.
class service_operations {
 public:
  /// Lets clients look the actor up, which may be on any rank. It replaces any other of that name,
  /// on all ranks, and outlasts this one. Throws `errc::invalid_argument` for a null actor, and for
  /// a name that is empty or has more than 255 bytes.
  template <class Handle>
  void publish(std::string_view name, const Handle& actor) {
    publish_actor(name, {caf::actor_cast<caf::strong_actor_ptr>(actor), interface_of(&actor)});
  }
  /// Clients that have the actor keep it.
  void unpublish(std::string_view name);
  /// Lets this rank's clients send to its subscription for that tag.
  void publish_tag(tag label);

  /// Collective, once. Accepts clients at `HOST:PORT`, or else at the setting `listen`, and gives
  /// the address that was bound. The first rank of each host that has the address listens, and the
  /// next one there if that is lost.
  template <class... Extra>
  auto listen(std::string_view address = {}, Extra&&... extra) {
    const auto start = [&](auto done) { start_listening(address, std::move(done)); };
    return begin_together<std::string>(about("listen"), start, std::forward<Extra>(extra)...);
  }
  /// Collective, after `listen`. Completes once SIGTERM or `stop_serving` has stopped the service,
  /// and all ranks have answered what they had accepted.
  template <class... Extra>
  auto serve(Extra&&... extra) {
    const auto start = [this](auto done) { start_serving(std::move(done)); };
    return begin_together<void>(about("serve"), start, std::forward<Extra>(extra)...);
  }
  /// On any one rank.
  void stop_serving();

  /// Gives a `server` for the job at `HOST:PORT`, or at any of several with commas between them. It
  /// tries again with growing pauses until the setting `connect_timeout` has passed, but not after
  /// a refusal.
  template <class... Extra>
  auto connect(std::string_view addresses, Extra&&... extra) {
    const auto start = [&](auto done) { start_connecting(addresses, std::move(done)); };
    return begin_alone<server>(about("connect"), start, std::forward<Extra>(extra)...);
  }

  /// The number of the client or server that an actor lives in, if that is linked to this rank. It
  /// is no rank's. For any other actor, the rank that it lives on or is reached by.
  template <class Handle>
  [[nodiscard]] int peer_of(const Handle& actor) const {
    return peer_of_actor(caf::actor_cast<caf::strong_actor_ptr>(actor));
  }

  /// Writes a line to standard error, as the settings `log_level` and `log_format` say.
  void log(log_level level, std::string_view text, int peer = -1) const;

 protected:
  service_operations() noexcept = default;

  rank_services* services_ = nullptr;

 private:
  [[nodiscard]] operation_info about(const char* operation) const noexcept;
  void start_listening(std::string_view address, completion<std::string> done);
  void start_serving(completion<void> done);
  void start_connecting(std::string_view addresses, completion<server> done);

  void publish_actor(std::string_view name, const published_actor& given);
  [[nodiscard]] int peer_of_actor(const caf::strong_actor_ptr& actor) const;
};

}  // namespace detail
}  // namespace odeon
