#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/fwd.hpp>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace odeon::detail {

/// The program's actors, which CAF only counts, so that they can be told to quit and be named if
/// they do not. It keeps none alive. Any thread may call it.
class census {
 public:
  /// Hidden actors are left out.
  void add(caf::abstract_actor& actor);
  /// As `add`, for an actor that CAF does not count yet.
  void add_unlaunched(caf::abstract_actor& actor);

  /// How many have not ended.
  [[nodiscard]] std::size_t count() const { return living().size(); }

  void note_turn(caf::actor_id actor);
  /// Names those that can run, or have had a turn since the last call. Empty if there are none.
  [[nodiscard]] std::string describe_busy();

  using selector = bool (*)(caf::local_actor&);
  [[nodiscard]] bool has_any(selector wanted) const;
  /// Sends `user_shutdown` to each of those that has not had it.
  void dismiss(selector wanted, bool keeps_names = false);
  [[nodiscard]] bool has_dismissed(caf::actor_id actor) const;
  /// What `describe_actor` gave when the actor was dismissed, if it was. An actor's name may end
  /// with its state.
  [[nodiscard]] std::optional<std::string> name_at_dismissal(caf::actor_id actor) const;
  /// Gives a turn to each that it has dismissed, and that has quit with its mailbox open.
  void wake_ended();

  /// Names those that have not ended, of the `running` that CAF counts.
  [[nodiscard]] std::string describe(std::size_t running) const;

 private:
  [[nodiscard]] std::vector<caf::strong_actor_ptr> living() const;

  mutable std::mutex lock_;
  std::vector<caf::weak_actor_ptr> actors_;
  std::size_t prune_at_ = 0;
  /// A few are enough to name.
  std::vector<caf::actor_id> had_turns_;
  std::unordered_map<caf::actor_id, caf::weak_actor_ptr> dismissed_;
  /// Only of those that have exit handlers, since the others leave no mailbox open.
  std::unordered_map<caf::actor_id, std::string> names_;
};

}  // namespace odeon::detail
