#pragma once

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/runtime/detail/services/published_actor.hpp"

namespace odeon {

struct job_status;

namespace detail {
class dialer;
}

/// A client's way to a job that listens. Copies share one link, which lasts while any of them, or
/// any handle that came by it, does. Any thread may call it.
///
/// When the link ends, so do all actors that were reached by it, with `errc::peer_lost` and a
/// text that says why. The next `lookup` or `status` connects again, as `runtime::connect` does.
class server {
 public:
  explicit server(std::shared_ptr<detail::dialer> line) noexcept : line_{std::move(line)} {}

  /// Gives the actor that is published under that name, or `errc::not_found`. If both this handle
  /// and the published one are typed, it must take all these messages, or that is `errc::refused`.
  template <class Handle = caf::actor, class... Extra>
  auto lookup(std::string_view name, Extra&&... extra) const {
    return detail::begin_operation(lookup_start<Handle>{{this, "lookup"}, name},
                                   std::forward<Extra>(extra)...);
  }

  /// Gives the server's `job_status`.
  template <class... Extra>
  auto status(Extra&&... extra) const {
    return detail::begin_operation(status_start{{this, "status"}}, std::forward<Extra>(extra)...);
  }

  [[nodiscard]] bool is_connected() const;

  // These three describe the latest link.

  /// Takes the place of a rank in `open_channel`, `send`, `send_bulk` and `receive_bulk`.
  [[nodiscard]] int peer() const;
  /// The same for all ranks of the job, and different once it has been started again.
  [[nodiscard]] std::uint64_t incarnation() const;
  /// `shm`, `ofi:verbs`, `tcp` or `sim`.
  [[nodiscard]] std::string transport() const;

  /// Ends the link behind what was sent on it. Nothing connects again.
  void close() const;

 private:
  struct any_start {
    [[nodiscard]] detail::operation_info about() const noexcept;
    const server* self;
    const char* operation;
  };

  template <class Handle>
  struct lookup_start : any_start {
    template <class...>
    using value = Handle;
    void operator()(detail::completion<Handle> done, bool) const {
      const auto shared = std::make_shared<detail::completion<Handle>>(std::move(done));
      self->find(name, detail::interface_of(static_cast<Handle*>(nullptr)),
                 [shared](result<caf::strong_actor_ptr> found) {
                   if (!found) return (*shared)(found.error());
                   (*shared)(caf::actor_cast<Handle>(*std::move(found)));
                 });
    }
    std::string_view name;
  };

  struct status_start : any_start {
    template <class...>
    using value = job_status;
    void operator()(detail::completion<job_status> done, bool) const;
  };

  void find(std::string_view name, detail::actor_interface wanted,
            std::function<void(result<caf::strong_actor_ptr>)> done) const;

  std::shared_ptr<detail::dialer> line_;
};

}  // namespace odeon
