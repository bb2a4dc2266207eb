#include "caf/census.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <caf/local_actor.hpp>
#include <ranges>

#include "caf/actor_failures.hpp"

namespace odeon::detail {
namespace {

constexpr std::size_t most_named = 8;

std::vector<std::string> names_of(const std::vector<caf::strong_actor_ptr>& actors) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < std::min(actors.size(), most_named); ++index)
    names.push_back(describe_actor(*static_cast<caf::local_actor*>(actors[index]->get())));
  if (actors.size() > most_named)
    names.push_back(fmt::format("{} more", actors.size() - most_named));
  return names;
}

}  // namespace

void census::add(caf::abstract_actor& actor) {
  if (actor.getf(caf::abstract_actor::is_registered_flag)) add_unlaunched(actor);
}

void census::add_unlaunched(caf::abstract_actor& actor) {
  if (actor.getf(caf::abstract_actor::is_hidden_flag)) return;
  const std::lock_guard guard{lock_};
  if (actors_.size() >= prune_at_) {
    // A weak reference keeps an actor's storage, so the dead ones go each time the list doubles.
    std::erase_if(actors_, has_expired);
    prune_at_ = 2 * actors_.size() + 64;
  }
  actors_.emplace_back(actor.ctrl());
}

void census::note_turn(caf::actor_id actor) {
  const std::lock_guard guard{lock_};
  if (had_turns_.size() < most_named && std::ranges::count(had_turns_, actor) == 0)
    had_turns_.push_back(actor);
}

std::string census::describe_busy() {
  std::unique_lock guard{lock_};
  const std::vector<caf::actor_id> recent = std::exchange(had_turns_, {});
  guard.unlock();
  std::vector<caf::strong_actor_ptr> busy = living();
  std::erase_if(busy, [&](const caf::strong_actor_ptr& each) {
    auto* const actor = dynamic_cast<caf::scheduled_actor*>(each->get());
    return (actor == nullptr || actor->mailbox().blocked()) &&
           std::ranges::count(recent, each->aid) == 0;
  });
  return fmt::to_string(fmt::join(names_of(busy), ", "));
}

std::vector<caf::strong_actor_ptr> census::living() const {
  std::vector<caf::strong_actor_ptr> found;
  {
    const std::lock_guard guard{lock_};
    const auto note = [&](const caf::weak_actor_ptr& each) {
      if (caf::strong_actor_ptr held = each.lock()) found.push_back(std::move(held));
    };
    std::ranges::for_each(actors_, note);
    std::ranges::for_each(dismissed_ | std::views::values, note);
  }
  std::erase_if(found, [](const caf::strong_actor_ptr& each) {
    return each->get()->getf(caf::abstract_actor::is_terminated_flag);
  });
  std::ranges::sort(found, {}, &caf::actor_control_block::aid);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool census::has_any(selector wanted) const {
  return std::ranges::any_of(living(), [&](const caf::strong_actor_ptr& each) {
    return wanted(*static_cast<caf::local_actor*>(each->get()));
  });
}

void census::dismiss(selector wanted, bool keeps_names) {
  std::unique_lock guard{lock_};
  const std::vector<caf::weak_actor_ptr> fresh = std::exchange(actors_, {});
  guard.unlock();
  for (const caf::weak_actor_ptr& known : fresh) {
    const caf::strong_actor_ptr each = known.lock();
    if (!each || each->get()->getf(caf::abstract_actor::is_terminated_flag)) continue;
    if (!wanted(*static_cast<caf::local_actor*>(each->get()))) {
      add(*each->get());
      continue;
    }
    if (const std::lock_guard noting{lock_}; !dismissed_.emplace(each->aid, known).second) continue;
    if (keeps_names) {
      std::string name = describe_actor(*static_cast<caf::local_actor*>(each->get()));
      const std::lock_guard noting{lock_};
      names_.emplace(each->aid, std::move(name));
    }
    send_shutdown(*each->get());
  }
}

bool census::has_dismissed(caf::actor_id actor) const {
  const std::lock_guard guard{lock_};
  return dismissed_.contains(actor);
}

std::optional<std::string> census::name_at_dismissal(caf::actor_id actor) const {
  const std::lock_guard guard{lock_};
  const auto found = names_.find(actor);
  return found != names_.end() ? std::optional{found->second} : std::nullopt;
}

void census::wake_ended() {
  std::unique_lock guard{lock_};
  const auto known = dismissed_;
  guard.unlock();
  for (const caf::weak_actor_ptr& each : known | std::views::values)
    if (const caf::strong_actor_ptr held = each.lock();
        held && (has_ended(held) || held->get()->getf(caf::abstract_actor::is_shutting_down_flag)))
      wake(*held->get());
}

std::string census::describe(std::size_t running) const {
  const std::vector<caf::strong_actor_ptr> known = living();
  std::vector<std::string> names = names_of(known);
  if (running > known.size())
    names.push_back(fmt::format("{} scoped or unstarted actors", running - known.size()));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace odeon::detail
