#include "odeon/personas/detail/execution/context.hpp"

namespace odeon::detail {

// NOLINTNEXTLINE(*-avoid-non-const-global-variables)
[[gnu::tls_model("initial-exec")]] constinit thread_local context* current_context = nullptr;

block_cache::~block_cache() {
  for (free_list& each : lists_)
    while (each.top != nullptr) ::operator delete(std::exchange(each.top, each.top->next));
}

context& adopt_this_thread() {
  struct adopted_context : context {
    ~adopted_context() {
      close_default_persona();
      current_context = nullptr;
    }
  };
  thread_local adopted_context own;
  current_context = &own;
  return own;
}

}  // namespace odeon::detail
