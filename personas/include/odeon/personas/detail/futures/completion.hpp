#pragma once

#include <exception>
#include <memory>
#include <utility>

#include "odeon/fabric/detail/base/attempt.hpp"
#include "odeon/fabric/detail/base/callback.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// Where the outcome of one operation goes: a future, or a callback on a persona or an actor.
template <class T>
class receiver {
 public:
  /// Called exactly once, from any thread. The receiver then frees itself.
  virtual void complete(result<T>&& outcome) noexcept = 0;

  /// Whether a deadline or a stop may end the operation before `complete`.
  [[nodiscard]] virtual bool may_end_early() const noexcept { return false; }
  [[nodiscard]] virtual bool has_ended() const noexcept { return false; }
  /// While the operation starts, and only if it may: what to do if it does end early.
  virtual void on_early_end(callback&&) noexcept {}
  /// Rules that out from now on. False if it has happened.
  [[nodiscard]] virtual bool claim() noexcept { return true; }
  /// While the operation starts: somebody else will hear of its failure, so nobody need read it.
  virtual void mark_handled() noexcept {}

 protected:
  ~receiver() = default;
};

error ended_early();

/// Whether a peer or this runtime has gone. That is reported once, and not for each operation.
inline bool is_departure(const error& cause) noexcept {
  return cause.code() == errc::peer_lost || cause.code() == errc::shutdown;
}

/// The duty to complete a receiver. Dropping it completes the receiver with `errc::shutdown`.
template <class T>
class completion {
 public:
  explicit completion(receiver<T>& target) noexcept : target_{&target} {}
  completion(completion&& other) noexcept : target_{std::exchange(other.target_, nullptr)} {}
  completion& operator=(completion&&) = delete;
  ~completion() {
    if (target_ != nullptr) cut_short(*target_);
  }

  void operator()(result<T>&& outcome) noexcept { release().complete(std::move(outcome)); }

  const receiver<T>* operator->() const noexcept { return target_; }
  receiver<T>* operator->() noexcept { return target_; }

  /// Passes the duty to the caller.
  receiver<T>& release() noexcept { return *std::exchange(target_, nullptr); }

 private:
  /// Out of line, so that the destructor of one that was moved from is compiled away.
  [[gnu::cold, gnu::noinline]] static void cut_short(receiver<T>& target) noexcept {
    target.complete(ended_early());
  }

  receiver<T>* target_;
};

/// A duty that calls `function(result<T>)` on whichever thread fulfils it.
template <class T, class F>
completion<T> calling(F function) {
  class caller final : public receiver<T> {
   public:
    explicit caller(F&& wanted) : function_{std::move(wanted)} {}

    void complete(result<T>&& outcome) noexcept override {
      const std::unique_ptr<caller> self{this};
      function_(std::move(outcome));
    }

   private:
    F function_;
  };
  return completion<T>{*new caller{std::move(function)}};
}

}  // namespace odeon::detail
