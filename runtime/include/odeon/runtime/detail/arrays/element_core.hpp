#pragma once

#include <atomic>
#include <caf/behavior.hpp>
#include <caf/event_based_actor.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "odeon/actors/detail/caf/watched_actor.hpp"
#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::detail {

class array_core;

/// A state that has come from another rank, whose link its actor handles belong to.
struct packed_state {
  std::vector<std::byte> bytes;
  int from;
};

struct element_seed {
  std::shared_ptr<array_core> array;
  std::int64_t number;
  /// Null for a new element.
  std::shared_ptr<const packed_state> state;
};

/// What an array's element has beside the CAF actor that it is. Only the actor may call it, except
/// where marked.
class element_core : public watched_actor {
 public:
  /// Called inside the actor, or else on any thread with an error that says why it cannot be. An
  /// element that is in the middle of something is `errc::unavailable`.
  using visitor = std::function<void(element_core& element, const result<>& status)>;

  element_core(const element_core&) = delete;
  element_core& operator=(const element_core&) = delete;

  /// Any thread.
  [[nodiscard]] caf::event_based_actor& actor() const noexcept { return actor_; }
  [[nodiscard]] const element_seed& seed() const noexcept { return seed_; }

  /// Calls `work` once, behind the messages that the element has now. Any thread.
  void visit(visitor work);
  /// Gives it a turn. Any thread.
  void wake();
  /// The time of its turns since the last call. Any thread.
  [[nodiscard]] duration take_load() noexcept { return duration{load_.exchange(0)}; }

  virtual void save_to(writer& out) = 0;
  virtual void load_from(reader& in) = 0;
  /// It lives on another rank now. This actor passes on what it still gets, until nothing refers to
  /// it.
  void retire();

  /// Requests by index that it has been given. Any thread.
  std::atomic<std::uint32_t> unanswered{0};

 protected:
  element_core(caf::event_based_actor& self, element_seed given);
  ~element_core();

  /// Runs the program's function, and then gives a moved element its state back.
  caf::behavior begin();
  virtual void clear_state() = 0;

  bool is_new_;

 private:
  struct visits;

  [[nodiscard]] std::string role() const override;
  void before_turn() override;
  void held_back() override;
  void after_turn(duration taken, bool is_resting) override;
  /// Ends the visits of an actor that gets no turns, and keeps one that rests from forgetting them.
  void check_visits(bool is_resting);
  void admit(std::uint64_t serial);
  void turn_away(const error& cause, bool waiting_too);
  [[nodiscard]] result<> obstacle() const;

  std::atomic<bool> has_visits_{false};
  std::atomic<bool> is_held_back_{false};
  spin_lock lock_;
  /// Made for the first visit.
  std::unique_ptr<visits> visits_;
  caf::event_based_actor& actor_;
  element_seed seed_;
  std::atomic<duration::rep> load_{0};
};

}  // namespace odeon::detail
