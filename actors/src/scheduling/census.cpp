#include "scheduling/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <caf/local_actor.hpp>
#include <caf/system_messages.hpp>
#include <ranges>

namespace odeon::detail {

void census::add(caf::abstract_actor& actor) {
  if (!actor.getf(caf::abstract_actor::is_registered_flag)) return;
  const std::lock_guard guard{lock_};
  if (actors_.size() >= prune_at_) {
    // A weak reference keeps an actor's storage, so the dead ones go each time the list doubles.
    std::erase_if(actors_, [](const auto& each) { return each->strong_refs.load() == 0; });
    prune_at_ = 2 * actors_.size() + 64;
  }
  actors_.emplace_back(actor.ctrl());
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

void census::dismiss() {
  std::unique_lock guard{lock_};
  const std::vector<caf::weak_actor_ptr> fresh = std::exchange(actors_, {});
  guard.unlock();
  for (const caf::weak_actor_ptr& known : fresh) {
    const caf::strong_actor_ptr each = known.lock();
    if (!each || each->get()->getf(caf::abstract_actor::is_terminated_flag)) continue;
    if (const std::lock_guard noting{lock_}; !dismissed_.emplace(each->aid, known).second) continue;
    each->get()->eq_impl(caf::make_message_id(), nullptr, nullptr,
                         caf::exit_msg{nullptr, caf::exit_reason::user_shutdown});
  }
}

std::string census::describe(std::size_t running) const {
  constexpr std::size_t most_named = 8;
  const std::vector<caf::strong_actor_ptr> known = living();
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  for (std::size_t index = 0; index < std::min(known.size(), most_named); ++index)
    add(fmt::format("actor {} '{}'", known[index]->aid,
                    static_cast<caf::local_actor*>(known[index]->get())->name()));
  if (known.size() > most_named) add(fmt::format("{} more", known.size() - most_named));
  if (running > known.size())
    add(fmt::format("{} detached, blocking or unstarted actors", running - known.size()));
  return text;
}

}  // namespace odeon::detail
