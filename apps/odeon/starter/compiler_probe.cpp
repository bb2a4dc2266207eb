// choose_compiler.cmake runs this. Its status is 0 if the compiler destroys each temporary of a
// co_await expression exactly once, and 1 if not, as with g++ 12.

#include <coroutine>
#include <exception>

#if defined(__clang__) && __clang_major__ < 19
#error Odeon needs clang 19 or later
#endif

namespace {

/// Counts its live copies.
class counted {
 public:
  explicit counted(int& live) : live_{&live} { ++live; }
  counted(const counted& other) : counted{*other.live_} {}
  counted& operator=(const counted&) = delete;
  ~counted() { --*live_; }

 private:
  int* live_;
};

struct aggregate {
  counted member;
};

struct coroutine {
  struct promise_type {
    coroutine get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

template <class T>
std::suspend_never call_with(T&&) {
  return {};
}

coroutine await_a_choice(int& live, bool fresh) {
  const counted named{live};
  co_await call_with(fresh ? counted{live} : named);
}

coroutine await_an_aggregate(int& live) {
  co_await call_with(aggregate{counted{live}});
}

coroutine await_a_lambda(int& live) {
  const counted named{live};
  co_await call_with([named] { static_cast<void>(named); });
}

}  // namespace

int main() {
  int live[4]{};
  await_a_choice(live[0], true);
  await_a_choice(live[1], false);
  await_an_aggregate(live[2]);
  await_a_lambda(live[3]);
  for (const int count : live)
    if (count != 0) return 1;
  return 0;
}
