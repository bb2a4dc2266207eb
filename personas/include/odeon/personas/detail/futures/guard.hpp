#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/personas/options.hpp"
#include "odeon/qos/detail/engine/peer_number.hpp"

namespace odeon::detail {

/// Whose an operation is, and what an error calls it.
struct operation_info {
  progress_engine* engine;
  const char* name;
  int rank = -1;                  ///< Of its peer, if it has one.
  const char* if_cut_short = "";  ///< Added to the error of an early end.
};

/// Lets an operation's end, its deadline and its stop race, and tells only the first. Any thread.
class guard_base : public std::enable_shared_from_this<guard_base> {
 public:
  guard_base(const guard_base&) = delete;
  guard_base& operator=(const guard_base&) = delete;

  /// Returns false, having failed the operation, if it must not even start.
  [[nodiscard]] bool admit(const options& given);
  /// Once it has started, and so no longer reads its arguments: lets it end early.
  void arm(const options& given);

 protected:
  explicit guard_base(const operation_info& about) noexcept : about_{about} {}
  ~guard_base() = default;

  /// For the operation's own end. False if that has lost.
  [[nodiscard]] bool win() noexcept;
  [[nodiscard]] bool has_lost() const noexcept { return winner_.load() == winner::other; }
  virtual void fail(error cause) noexcept = 0;

  /// The operation's own reference.
  std::shared_ptr<guard_base> self_;
  callback after_early_end_;

 private:
  enum class winner : std::uint8_t { nobody, operation, other };

  struct on_stop {
    void operator()() const noexcept;
    std::weak_ptr<guard_base> guard;
  };

  void end_early(errc code) noexcept;
  void cancel_alarm() noexcept;

  operation_info about_;
  std::atomic<winner> winner_{winner::nobody};
  bool has_started_ = false;
  time_point due_{};
  spin_lock alarm_lock_;
  std::optional<alarm_id> alarm_;
  std::optional<std::stop_callback<on_stop>> stop_;
};

template <class T>
class guard final : public guard_base, public receiver<T> {
 public:
  guard(const operation_info& about, completion<T> done) noexcept
      : guard_base{about}, done_{std::move(done)} {}

  void complete(result<T>&& outcome) noexcept override {
    const std::shared_ptr<guard_base> last = std::move(self_);
    if (win()) done_(std::move(outcome));
  }
  [[nodiscard]] bool may_end_early() const noexcept override { return true; }
  [[nodiscard]] bool has_ended() const noexcept override { return has_lost(); }
  void on_early_end(callback&& work) noexcept override { after_early_end_ = std::move(work); }
  [[nodiscard]] bool claim() noexcept override { return win(); }
  void mark_handled() noexcept override { done_->mark_handled(); }

 private:
  void fail(error cause) noexcept override { done_(std::move(cause)); }

  completion<T> done_;
};

}  // namespace odeon::detail
