#pragma once

// Replaces some virtual functions of `caf::blocking_actor`, since CAF has
// no hook on such an actor's mailbox or on its end.

#include <caf/blocking_actor.hpp>
#include <condition_variable>
#include <mutex>

namespace odeon::detail {

/// Follows the message, and puts it in the mailbox. Any thread.
void enqueue_blocking(caf::blocking_actor& actor, caf::mailbox_element_ptr message,
                      std::mutex& lock, std::condition_variable& bell);
/// Sends what the calling thread has batched, since it is about to wait for a message.
void prepare_to_block(caf::blocking_actor& actor);

/// Reports an exception that has ended the actor, and fails the requests in its mailbox.
void close_blocking(caf::blocking_actor& actor, const caf::error& reason);

}  // namespace odeon::detail

// They are defined in a header so that they become part of the program itself. The dynamic linker
// then prefers them to CAF's, in whatever order the libraries were linked.
// NOLINTBEGIN(misc-definitions-in-headers): they are weak.

[[gnu::weak, gnu::visibility("default")]] void caf::blocking_actor::enqueue(mailbox_element_ptr ptr,
                                                                            execution_unit*) {
  odeon::detail::enqueue_blocking(*this, std::move(ptr), mtx_, cv_);
}

[[gnu::weak, gnu::visibility("default")]] bool caf::blocking_actor::cleanup(error&& fail_state,
                                                                            execution_unit* host) {
  odeon::detail::close_blocking(*this, fail_state);
  return super::cleanup(std::move(fail_state), host);
}

[[gnu::weak, gnu::visibility("default")]] void caf::blocking_actor::await_data() {
  odeon::detail::prepare_to_block(*this);
  mailbox().synchronized_await(mtx_, cv_);
}

[[gnu::weak, gnu::visibility("default")]] bool caf::blocking_actor::await_data(
    timeout_type timeout) {
  odeon::detail::prepare_to_block(*this);
  return mailbox().synchronized_await(mtx_, cv_, timeout);
}
// NOLINTEND(misc-definitions-in-headers)
