#include <fmt/format.h>
#include <pmix.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "launch/launchers.hpp"
#include "launch/this_process.hpp"
#include "launch/watchdog.hpp"

namespace odeon::detail {
namespace {

/// A failing rank prints and tells its launcher, and a launcher that is stuck would block both.
constexpr std::chrono::seconds longest_failure{10};
constexpr std::chrono::seconds longest_leaving{30};

struct release_value {
  void operator()(pmix_value_t* value) const noexcept {
    PMIx_Value_destruct(value);
    std::free(value);
  }
};
using value_handle = std::unique_ptr<pmix_value_t, release_value>;

error pmix_failure(std::string_view action, pmix_status_t status) {
  return {errc::unavailable, fmt::format("PMIx cannot {}: {}", action, PMIx_Error_string(status))};
}

[[noreturn]] void fail_without_launcher(int rank, std::string_view reason, bool as_json) noexcept {
  kill_this_process_after(longest_failure);
  print_failure(rank, reason, as_json);
  std::_Exit(1);
}

/// Ends the process unless `leave` returns in time.
void leave_in_time(int rank, bool as_json, const auto& leave) noexcept {
  watchdog limit;
  try {
    limit.arm(longest_leaving, [=] {
      fail_without_launcher(
          rank, "the end of the job is stuck: the launcher does not let this rank leave", as_json);
    });
  } catch (const std::exception& failure) {
    fail_without_launcher(rank, fmt::format("cannot watch the end of the job: {}", failure.what()),
                          as_json);
  }
  leave();
}

/// Runs on PMIx's thread. Nobody is left to end the job, so each rank ends itself.
void on_launcher_lost(std::size_t, pmix_status_t, const pmix_proc_t*, pmix_info_t*, std::size_t,
                      pmix_info_t*, std::size_t, pmix_event_notification_cbfunc_fn_t, void*) {
  fail_without_launcher(-1, "the job's launcher has gone", false);
}

/// To end a job, mpirun sleeps for a second, sends SIGTERM, and sleeps for another unless a rank's
/// death interrupts it. Ranks that die before that second sleep begins make it run in full.
void linger_on_sigterm() {
  struct sigaction action{};
  if (::sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  action.sa_handler = linger_then_die;
  ::sigaction(SIGTERM, &action, nullptr);
}

/// PMIx keeps one store for the whole process, and would answer a later runtime with an earlier
/// one's values. So this count belongs to the process too.
std::string fresh_key() {
  static std::atomic<unsigned> exchanges{0};
  return fmt::format("odeon.{}", exchanges++);
}

/// Keeps the process connected until it exits. The server takes a closed connection, even a
/// finalized one, for a rank that is lost to every open fence, such as the next runtime's first.
class lasting_connection {
 public:
  explicit lasting_connection(int rank) noexcept
      : rank_{rank}, held_{PMIx_Init(nullptr, nullptr, 0) == PMIX_SUCCESS} {}
  lasting_connection(const lasting_connection&) = delete;
  lasting_connection& operator=(const lasting_connection&) = delete;
  ~lasting_connection() {
    // A forked child shares the socket, and lacks the thread that serves it.
    if (held_ && ::getpid() == owner_)
      leave_in_time(rank_, false, [] { PMIx_Finalize(nullptr, 0); });
  }

 private:
  int rank_;
  bool held_;
  pid_t owner_ = ::getpid();
};

/// Only `finish` balances its `PMIx_Init`. So a rank that failed is never finalized, which is how
/// the launcher knows.
class pmix_rank final : public bootstrap {
 public:
  result<> join() {
    const bool is_first_user = PMIx_Initialized() == 0;
    if (const pmix_status_t status = PMIx_Init(&self_, nullptr, 0); status != PMIX_SUCCESS)
      return pmix_failure("reach the job's launcher", status);
    if (is_first_user) static const lasting_connection until_exit{rank()};
    std::array<pmix_status_t, 2> lost{PMIX_ERR_LOST_CONNECTION, PMIX_ERR_UNREACH};
    handler_ = PMIx_Register_event_handler(lost.data(), lost.size(), nullptr, 0, on_launcher_lost,
                                           nullptr, nullptr);
    if (handler_ < 0) return pmix_failure("watch the job's launcher", handler_);
    linger_on_sigterm();

    const result<value_handle> size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32);
    if (!size) return size.error();
    size_ = (*size)->data.uint32;
    return {};
  }

  [[nodiscard]] int rank() const noexcept override { return static_cast<int>(self_.rank); }
  [[nodiscard]] int size() const noexcept override { return static_cast<int>(size_); }
  [[nodiscard]] bool has_launcher() const noexcept override { return true; }

  result<part_list> allgather(fabric::bytes mine) override {
    const std::string key = fresh_key();
    if (auto published = publish(key, mine); !published) return published.error();

    const pmix_proc_t everyone = process(PMIX_RANK_WILDCARD);
    const bool yes = true;
    pmix_info_t collect{};
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL);
    if (const pmix_status_t status = PMIx_Fence(&everyone, 1, &collect, 1); status != PMIX_SUCCESS)
      return pmix_failure("wait for the other ranks", status);

    part_list parts;
    for (pmix_rank_t giver = 0; giver < size_; ++giver) {
      const result<value_handle> value = get(giver, key.c_str(), PMIX_BYTE_OBJECT);
      if (!value) return value.error();
      const auto padded = std::as_bytes(std::span{(*value)->data.bo.bytes, (*value)->data.bo.size});
      if (padded.empty()) return pmix_failure("read " + key, PMIX_ERR_UNPACK_FAILURE);
      parts.emplace_back(padded.begin(), padded.end() - 1);
    }
    return parts;
  }

  void finish() noexcept override {
    // The lock is not kept, so that an abort can end a rank that is stuck here.
    if (const std::scoped_lock only_one{ending_}; std::exchange(finished_, true)) return;
    leave_in_time(rank(), prints_json, [this] {
      PMIx_Deregister_event_handler(static_cast<std::size_t>(handler_), nullptr, nullptr);
      PMIx_Finalize(nullptr, 0);
    });
  }

  [[noreturn]] void abort(int status, std::string_view reason) noexcept override {
    const std::scoped_lock only_one{ending_};
    kill_this_process_after(longest_failure);
    print_failure(rank(), reason, prints_json);
    if (!finished_) PMIx_Abort(failure_status(status), "", nullptr, 0);
    std::_Exit(failure_status(status));
  }

 private:
  [[nodiscard]] pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t other = self_;
    other.rank = rank;
    return other;
  }

  result<value_handle> get(pmix_rank_t rank, const char* key, pmix_data_type_t type) const {
    const pmix_proc_t owner = process(rank);
    pmix_value_t* found = nullptr;
    pmix_status_t status = PMIx_Get(&owner, key, nullptr, 0, &found);
    value_handle value{found};
    if (status == PMIX_SUCCESS && value->type != type) status = PMIX_ERR_TYPE_MISMATCH;
    if (status != PMIX_SUCCESS) return pmix_failure(fmt::format("read {}", key), status);
    return value;
  }

  /// Adds a byte, because PMIx does not tell an empty value from a missing one.
  static result<> publish(const std::string& key, fabric::bytes mine) {
    std::string padded{reinterpret_cast<const char*>(mine.data()), mine.size()};
    padded.push_back('\0');
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {padded.data(), padded.size()};
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, key.c_str(), &value);
    if (status == PMIX_SUCCESS) status = PMIx_Commit();
    if (status != PMIX_SUCCESS) return pmix_failure("publish " + key, status);
    return {};
  }

  pmix_proc_t self_{};
  pmix_status_t handler_ = 0;
  pmix_rank_t size_ = 1;
  std::mutex ending_;
  bool finished_ = false;
};

}  // namespace

result<std::unique_ptr<bootstrap>> join_pmix() {
  auto rank = std::make_unique<pmix_rank>();
  if (auto joined = rank->join(); !joined) return joined.error();
  return std::unique_ptr<bootstrap>{std::move(rank)};
}

}  // namespace odeon::detail
