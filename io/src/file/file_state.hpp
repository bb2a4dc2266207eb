#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "file/batch.hpp"
#include "file/fault.hpp"
#include "file/memory_meter.hpp"
#include "odeon/io/detail/file/call_watch.hpp"
#include "odeon/io/options.hpp"
#include "odeon/personas/task.hpp"
#include "odeon/runtime/detail/rank/closer_list.hpp"

namespace odeon::io::detail {

class agent;

/// A dataset as one rank knows it. Its file's lock guards what changes. Blobs and calls that
/// are under way own it together with the file.
struct dataset {
  const std::string name;
  /// As it was opened.
  const layout facts;
  dims shape;
  std::shared_ptr<batch> pending{};
};

/// What a `synchronize` takes on.
struct harvest {
  /// By the dataset's id.
  std::map<std::uint32_t, std::shared_ptr<batch>> batches;
  /// The first bad argument.
  fault refusal;
  /// Those that the batches are for.
  std::vector<std::shared_ptr<const dataset>> datasets{};
  /// Null at the end of the job.
  std::shared_ptr<const call_watch> call{};
};

inline error file_is_closed() {
  return {errc::shutdown, "the file is closed"};
}

/// An operation that waits for the file's agent.
class command {
 public:
  virtual ~command() = default;
  /// Gives the failure that it has reported, if any. It does not throw.
  virtual task<result<>> run(agent& self) = 0;
  virtual void refuse(const error& cause) = 0;
  [[nodiscard]] virtual const char* name() const noexcept = 0;
};

/// What the handles of a file share with its agent, on one rank. Any thread may call it.
class file_state : public std::enable_shared_from_this<file_state> {
 public:
  struct identity {
    std::filesystem::path path;
    odeon::detail::progress_engine* engine;
    /// In the job.
    int rank;
    bool is_first;
    bool is_writable;
    std::weak_ptr<odeon::detail::closer_list> closers;
  };

  explicit file_state(identity who) : who_{std::move(who)} {}

  [[nodiscard]] const identity& who() const noexcept { return who_; }
  /// As in `close on "run.h5"`.
  [[nodiscard]] std::string describe(const char* operation) const;
  [[nodiscard]] error failure_of(const char* operation, const error& cause) const;

  /// Adds a read or a write to the dataset's batch. For `write_now` it only keeps the order. Throws
  /// if the file cannot take it.
  std::shared_ptr<landing> queue(const std::shared_ptr<dataset>& target, verb what,
                                 const selection& chosen, const operand& data, bool leads);
  /// The next `synchronize` fails with it.
  void note_refusal(const error& cause);
  /// The same for a read or a write, whose outcome this gives. If neither that nor a `synchronize`
  /// tells the program, the end of the job fails.
  std::shared_ptr<landing> refuse(const char* operation, const error& cause);

  /// Has the agent run `body(agent&)`, which gives a `task<T>`, after all earlier ones.
  template <class T, class F>
  void post(const char* operation, completion<T> done, F body) {
    std::unique_lock guard{lock_};
    push(std::make_unique<command_of<T, F>>(*this, operation, std::move(done), std::move(body)),
         guard);
  }

  /// The same for `body(agent&, harvest&)`, with what has been asked of that dataset or of all.
  /// After a call that closes, reads and writes are refused.
  template <class F>
  void post_round(const char* operation, const dataset* only,
                  const std::shared_ptr<call_watch>& call, completion<void> done, F body) {
    std::unique_lock guard{lock_};
    auto bound = [body, taken = take_for(call, done, only)](agent& self) mutable {
      return body(self, taken);
    };
    push(std::make_unique<command_of<void, decltype(bound)>>(*this, operation, std::move(done),
                                                             std::move(bound)),
         guard);
  }

  [[nodiscard]] dims shape_of(const dataset& which) const;
  [[nodiscard]] file_statistics statistics() const;

  // The rest is the agent's and the aggregator's.

  task<std::unique_ptr<command>> next_command();
  /// The operation of the command that the agent has taken last. Null before the first.
  [[nodiscard]] const char* current_operation() const;
  /// The last `synchronize`, `flush` or `close` that the program has made.
  [[nodiscard]] std::shared_ptr<const call_watch> latest_call() const;
  /// Refuses reads and writes from now on. The next round does not stand for earlier refusals.
  void begin_closing();
  /// Refuses all that waits, and all that comes later.
  void end(const error& cause);

  std::shared_ptr<dataset> add(const std::string& name, const layout& facts);
  [[nodiscard]] std::size_t dataset_count() const;
  /// The sorted ids of the datasets that nothing on this rank refers to.
  [[nodiscard]] std::vector<std::uint32_t> unused() const;
  void forget(const std::vector<std::uint32_t>& ids);
  /// Throws `errc::malformed` for one that is not open.
  [[nodiscard]] dataset& find(std::uint32_t id);
  void grow(dataset& which, const dims& shape);
  void count(const file_statistics& more);
  [[nodiscard]] memory_meter::charge charge(std::uint64_t size) const { return {meter_, size}; }
  [[nodiscard]] const std::shared_ptr<memory_meter>& meter() const noexcept { return meter_; }

 private:
  template <class T, class F>
  class command_of final : public command {
   public:
    command_of(const file_state& file, const char* operation, completion<T> done, F body)
        : file_{file}, operation_{operation}, done_{std::move(done)}, body_{std::move(body)} {}

    task<result<>> run(agent& self) override {
      future<T> work = start(body_(self));
      result<T> outcome = co_await std::move(work).result();
      if (!outcome) {
        refuse(outcome.error());
        co_return outcome.error();
      }
      done_(std::move(outcome));
      co_return result<>{};
    }
    void refuse(const error& cause) override { done_(file_.failure_of(operation_, cause)); }
    [[nodiscard]] const char* name() const noexcept override { return operation_; }

   private:
    const file_state& file_;
    const char* operation_;
    completion<T> done_;
    F body_;
  };

  static task<> report_unheard(std::shared_ptr<file_state> file);

  harvest take(const dataset* only);
  harvest take_for(const std::shared_ptr<call_watch>& call, completion<void>& done,
                   const dataset* only);
  void push(std::unique_ptr<command> next, std::unique_lock<std::mutex>& guard);

  const identity who_;
  const std::shared_ptr<memory_meter> meter_ = std::make_shared<memory_meter>();

  mutable std::mutex lock_;
  std::map<std::uint32_t, std::shared_ptr<dataset>> datasets_;
  /// Those that have a batch.
  std::vector<std::shared_ptr<dataset>> pending_;
  fault refusal_;
  /// The refused reads and writes that no round will report yet, and the closer that would.
  std::vector<std::pair<std::shared_ptr<landing>, error>> unheard_;
  std::optional<odeon::detail::closer_list::key> reporter_;
  bool is_closing_ = false;
  std::deque<std::unique_ptr<command>> commands_;
  const char* current_operation_ = nullptr;
  std::shared_ptr<const call_watch> latest_call_;
  std::optional<completion<void>> idle_agent_;
  std::optional<error> ending_;
  file_statistics counts_;
};

}  // namespace odeon::io::detail
