#pragma once

// Whose memory the large ranges of an argument or a result are sent from.

#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "odeon/actors/borrow.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/personas/detail/execution/executor.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/runtime/dist.hpp"

namespace odeon::detail {

template <class T>
inline constexpr bool is_dist = instance_of<T, dist>;

/// An rvalue, whose large vectors and strings its message may take.
template <class T>
struct given {
  T& value;
};

/// Borrowed elements, which stay as they are while a copy of `loan` lives.
template <class T>
struct lent {
  std::span<const T> elements;
  const std::shared_ptr<void>* loan;
};

/// What stands for an argument or a result while it is encoded.
template <class T>
[[gnu::always_inline]] inline decltype(auto) as_sent(T&& value) noexcept {
  if constexpr (std::is_reference_v<T> || std::is_const_v<T> || std::is_trivially_copyable_v<T> ||
                is_dist<T>) {
    return std::as_const(value);
  } else {
    return given<T>{value};
  }
}

/// As `as_sent`, for a call that waits for the end of `loan`.
template <class T>
decltype(auto) as_lent(T&& value, const std::shared_ptr<void>& loan) noexcept {
  if constexpr (instance_of<std::remove_cvref_t<T>, borrowed>) {
    return lent<typename decltype(value.elements)::value_type>{value.elements, &loan};
  } else {
    return as_sent(std::forward<T>(value));
  }
}

template <class... Args>
inline constexpr bool any_is_borrowed = (instance_of<std::remove_cvref_t<Args>, borrowed> || ...);

/// Whether it is borrowed, and so large that it would not be copied.
template <class T>
bool needs_loan(const T&) noexcept {
  return false;
}
template <class T>
bool needs_loan(const borrowed<T>& argument) noexcept {
  return flat<T> && argument.elements.size_bytes() >= smallest_attachment;
}

template <class T>
void encode_sent(writer& out, const T& sent) {
  encode(out, sent);
}
template <class T>
void encode_sent(writer& out, const borrowed<T>& sent) {
  encode(out, sent.elements);
}
template <class T>
void encode_sent(writer& out, const given<T>& sent) {
  const range_source source{.given = std::as_bytes(std::span{std::addressof(sent.value), 1})};
  const writer::source_scope scope{out, source};
  encode(out, sent.value);
}
template <class T>
void encode_sent(writer& out, const lent<T>& sent) {
  // Other elements may have an `inspect` function, whose temporaries are not part of the loan.
  const range_source source{.loan = flat<T> ? sent.loan : nullptr};
  const writer::source_scope scope{out, source};
  encode(out, sent.elements);
}

/// Keeps a call's outcome back until nothing reads the memory that the call has borrowed. The loss
/// of the peer fails a call at once, and its transfers only later.
template <class T>
class call_loan {
 public:
  explicit call_loan(completion<T> done) noexcept : done_{std::move(done)} {}
  call_loan(const call_loan&) = delete;
  call_loan& operator=(const call_loan&) = delete;
  ~call_loan() {
    if (outcome_) done_(*std::move(outcome_));
  }

  /// What the call completes in the place of its caller's completion.
  static completion<T> expect(std::shared_ptr<call_loan> loan) {
    return calling<T>([loan = std::move(loan)](result<T>&& outcome) {
      loan->outcome_.emplace(std::move(outcome));
    });
  }

 private:
  std::shared_ptr<void> frames_ = borrow_from_caller();
  completion<T> done_;
  std::optional<result<T>> outcome_;
};

}  // namespace odeon::detail
