#pragma once

#include <memory>
#include <string>

#include "file/landing.hpp"
#include "odeon/runtime/detail/rank/closer_list.hpp"

namespace odeon::io::detail {

/// Makes the end of the job wait for the task that holds it, or fail if that task never began. It
/// belongs to the master persona.
class obligation {
 public:
  /// `call` names the task in that failure.
  obligation(const std::shared_ptr<odeon::detail::closer_list>& closers, std::string call);
  obligation(obligation&&) noexcept = default;
  ~obligation();

  void begin() noexcept { state_->has_begun = true; }

 private:
  struct state {
    std::string call;
    bool has_begun = false;
    landing ended{};
  };

  static task<> await_end(std::shared_ptr<state> awaited);

  std::shared_ptr<state> state_ = std::make_shared<state>();
  std::weak_ptr<odeon::detail::closer_list> closers_;
  odeon::detail::closer_list::key key_;
};

}  // namespace odeon::io::detail
