#pragma once

// The messages of a file's aggregator. Each is an atom and one boxed value.

#include <caf/actor.hpp>
#include <caf/actor_addr.hpp>
#include <caf/actor_cast.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/send.hpp>
#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/io/detail/file/operations.hpp"

namespace odeon::io::detail {

// From the agent.
using stage_atom = caf::atom_constant<caf::atom("stage")>;
using consult_atom = caf::atom_constant<caf::atom("consult")>;
using abort_atom = caf::atom_constant<caf::atom("abort")>;
using stop_atom = caf::atom_constant<caf::atom("stop")>;

// From the ACK channels: see `message_kind`. The last says that a send has been acknowledged.
using ask_atom = caf::atom_constant<caf::atom("ask")>;
using fragment_atom = caf::atom_constant<caf::atom("fragment")>;
using taken_atom = caf::atom_constant<caf::atom("taken")>;
using read_request_atom = caf::atom_constant<caf::atom("readreq")>;
using elements_atom = caf::atom_constant<caf::atom("elements")>;
using metadata_atom = caf::atom_constant<caf::atom("metadata")>;
using piece_atom = caf::atom_constant<caf::atom("piece")>;
using credit_atom = caf::atom_constant<caf::atom("credit")>;
using acknowledged_atom = caf::atom_constant<caf::atom("acked")>;

// Work that has finished: on a disk thread, at the metadata owner, or in a `get`.
using moved_atom = caf::atom_constant<caf::atom("moved")>;
using copied_atom = caf::atom_constant<caf::atom("copied")>;
using packed_atom = caf::atom_constant<caf::atom("packed")>;
using written_atom = caf::atom_constant<caf::atom("written")>;
using fetched_atom = caf::atom_constant<caf::atom("fetched")>;
using loaded_atom = caf::atom_constant<caf::atom("loaded")>;
using served_atom = caf::atom_constant<caf::atom("served")>;

/// A value as a local message's element, which CAF wants to be copyable.
template <class T>
struct boxed {
  T& operator*() const noexcept { return *value; }
  T* operator->() const noexcept { return value.get(); }

  std::shared_ptr<T> value;
};

}  // namespace odeon::io::detail

template <class T>
struct caf::allowed_unsafe_message_type<odeon::io::detail::boxed<T>> : std::true_type {};

namespace odeon::io::detail {

/// The way into an aggregator's mailbox. It does not keep the actor alive, and a message to one
/// that has ended is destroyed. Any thread may call it.
class mail_address {
 public:
  explicit mail_address(caf::actor_addr actor) noexcept : actor_{std::move(actor)} {}

  template <class T>
  void send(caf::atom_value what, T value) const {
    if (const auto alive = caf::actor_cast<caf::actor>(actor_))
      caf::anon_send(alive, what, boxed<T>{std::make_shared<T>(std::move(value))});
  }

  /// A completion that sends `wrap(outcome)`.
  template <class T, class F>
  [[nodiscard]] completion<T> expect(caf::atom_value what, F wrap) const {
    return odeon::detail::calling<T>(
        [to = *this, what, wrap = std::move(wrap)](result<T>&& outcome) mutable {
          to.send(what, wrap(std::move(outcome)));
        });
  }

 private:
  caf::actor_addr actor_;
};

/// As `odeon::on`, for a function that only sends a message. It runs on the thread that has the
/// news.
struct any_thread {
  struct inlet {
    static void post(odeon::detail::callback&& work) { work(); }
  };

  [[nodiscard]] static inlet open() noexcept { return {}; }
};

}  // namespace odeon::io::detail
