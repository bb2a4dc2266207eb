#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "lua_state.hpp"
#include "rank/messages.hpp"

namespace odeon::scenario {

/// What a rank has of the program that runs a script. Any thread may call the functions.
struct rank_context {
  roles own;
  /// Sends the script an event.
  std::function<void(value)> tell;
  lua_state::watcher watch;
  std::uint64_t seed;
  /// When the script began.
  time_point epoch;
};

/// The script's code that runs on one rank: its actors, and the functions that it calls there. Any
/// thread may call it, and they take turns.
class resident : public std::enable_shared_from_this<resident> {
 public:
  resident(runtime& rt, rank_context context)
      : rt_{rt}, context_{std::move(context)}, names_{rt, context_.own} {}

  /// Makes the one that `of` gives for as long as it is kept. Unlike a `dist`, it can outlast the
  /// application, and so serve the posts that are still on their way then.
  static std::shared_ptr<resident> settle(runtime& rt, rank_context context);
  static std::shared_ptr<resident> of(runtime& rt);

  [[nodiscard]] translator& names() noexcept { return names_; }
  [[nodiscard]] const rank_context& context() const noexcept { return context_; }

  /// Both take a packed function and its arguments. `call` throws what that raises.
  caf::actor spawn(const value& code, const value& arguments);
  value call(const value& code, const value& arguments);

  /// Gives lua/resident.lua an order, tells the script its events, and returns what else it wants.
  value run(value order);

 private:
  runtime& rt_;
  rank_context context_;
  translator names_;
  std::mutex lock_;
  /// Most ranks of a large job never need it.
  std::optional<lua_state> lua_;
};

}  // namespace odeon::scenario
