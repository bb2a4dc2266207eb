// Preloaded, this makes one call at the end of a job stick. STUCK_CALL says which:
//   abort       PMIx_Abort never returns
//   finalize N  nor does the Nth PMIx_Finalize
//   output      nor does printing a failure, as when nobody reads the output
//   kill        SIGKILL ends no process, as when that waits for a dead file server
// Time then passes faster, so that a limit of 30 s is soon reached.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr int speed_up = 50;

template <class Function>
Function* next_definition(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

timespec to_timespec(nanoseconds time) {
  return {time / 1s, (time % 1s).count()};
}

nanoseconds from_timespec(const timespec& time) {
  return std::chrono::seconds{time.tv_sec} + nanoseconds{time.tv_nsec};
}

nanoseconds real_time() {
  timespec now{};
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return from_timespec(now);
}

/// Zero until the call has stuck.
std::atomic<nanoseconds>& stuck_since() {
  static std::atomic<nanoseconds> since{};
  return since;
}

bool sticks(const std::string& call) {
  const char* const chosen = std::getenv("STUCK_CALL");
  if (chosen == nullptr || call != chosen) return false;
  nanoseconds never{};
  stuck_since().compare_exchange_strong(never, real_time());
  return true;
}

void hang_if_stuck(const std::string& call) {
  while (sticks(call)) ::pause();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int PMIx_Abort(int status, const char* text, void* ranks, std::size_t count) {
  hang_if_stuck("abort");
  return next_definition(PMIx_Abort, "PMIx_Abort")(status, text, ranks, count);
}

int PMIx_Finalize(const void* options, std::size_t count) {
  static std::atomic<int> calls{0};
  hang_if_stuck("finalize " + std::to_string(++calls));
  return next_definition(PMIx_Finalize, "PMIx_Finalize")(options, count);
}

int ftrylockfile(FILE* stream) noexcept {
  hang_if_stuck("output");
  return next_definition(ftrylockfile, "ftrylockfile")(stream);
}

int kill(pid_t target, int signal) noexcept {
  if (signal == SIGKILL && sticks("kill")) return 0;
  return static_cast<int>(::syscall(SYS_kill, target, signal));
}

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const nanoseconds since = stuck_since().load();
  if (clock != CLOCK_MONOTONIC || since == 0ns)
    return static_cast<int>(::syscall(SYS_clock_gettime, clock, now));
  *now = to_timespec(since + (real_time() - since) * speed_up);
  return 0;
}

/// The kernel does not know the faster clock, so the caller wakes early and reads that again.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* lock, clockid_t clock,
                           const timespec* deadline) {
  const timespec soon = to_timespec(real_time() + 1ms);
  const bool is_hurried = clock == CLOCK_MONOTONIC && stuck_since().load() != 0ns;
  return next_definition(pthread_cond_clockwait, "pthread_cond_clockwait")(
      condition, lock, clock, is_hurried ? &soon : deadline);
}

/// A rank sets this timer just before the call that sticks.
int timer_settime(timer_t timer, int flags, const itimerspec* wanted, itimerspec* old) noexcept {
  itimerspec sooner = *wanted;
  if (flags == 0) sooner.it_value = to_timespec(from_timespec(wanted->it_value) / 5);
  return next_definition(timer_settime, "timer_settime")(timer, flags, &sooner, old);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
