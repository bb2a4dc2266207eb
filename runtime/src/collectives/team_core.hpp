#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "calls/function_table.hpp"
#include "collectives/messages.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/detail/base/numbered_queue.hpp"
#include "odeon/runtime/detail/collectives/call_names.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

class team_table;

/// Who is in a team, as one rank sees it.
struct team_members {
  /// The same on all members, and no other team's.
  std::uint64_t id = 0;
  int rank = -1;
  int size = 0;
  /// By rank in the team. Empty for the whole job in its own order.
  std::vector<int> world_ranks{};
};

/// Is thrown for a failure that all ranks must report in the same words.
struct peer_failure {
  error cause;
};

/// Runs one team's collectives. Each is known by its place in the team's sequence. A failure goes
/// through the remaining steps and streams in place of the value, so that nobody waits for ever.
/// The loss of a member, which every other hears of by itself, fails all that is under way and all
/// that follows.
///
/// It belongs to the master persona, except where marked. Any thread may destroy it.
class team_core : public std::enable_shared_from_this<team_core> {
 public:
  /// Unless the table `keeps` it, it keeps itself alive while a collective is under way. `layout`
  /// is that of another team with the same members, or null.
  team_core(team_table& table, team_members members, lane which, bool keeps,
            std::shared_ptr<const plan> layout = nullptr);

  /// Any thread.
  [[nodiscard]] team_table& table() const noexcept { return table_; }
  [[nodiscard]] message_engine& net() const noexcept { return net_; }
  [[nodiscard]] const team_members& members() const noexcept { return members_; }
  [[nodiscard]] const plan& layout() const noexcept { return *plan_; }
  [[nodiscard]] std::shared_ptr<const plan> share_layout() const noexcept { return plan_; }
  [[nodiscard]] int world_rank(int member) const noexcept {
    const std::vector<int>& ranks = members_.world_ranks;
    return ranks.empty() ? member : ranks[static_cast<std::size_t>(member)];
  }
  [[nodiscard]] lane which_lane() const noexcept { return lane_; }
  /// Whether that many bytes travel in a step's message.
  [[nodiscard]] bool fits_a_step(std::size_t size) const noexcept { return size <= longest_step_; }
  [[nodiscard]] bool on_master() const noexcept { return find_executor() == &master_; }
  void start(std::unique_ptr<collective> call);
  [[nodiscard]] std::uint64_t next_number() const noexcept { return started_.load(); }
  [[nodiscard]] call_names& names() noexcept { return names_; }
  /// Has the master take that collective further.
  void resume_soon(std::uint64_t number);

  /// As `resume_soon`, unless that is under way.
  void wake(std::uint64_t number) { wake(*calls_[number].call); }
  /// Takes a record, after the team's id.
  void on_message(int sender, reader& in);
  /// As `on_message`, while the master's holder polls. Returns false, having done nothing, unless
  /// the record is a chunk whose turn it is. It sends nothing.
  bool try_take_chunk(int sender, reader& in);

  /// Sends a member what `fill(out, kept)` writes. If that throws, or `status` is an error already,
  /// the error follows the first `kept` bytes instead.
  void send_or_fail(const collective& call, int peer, result<>& status, const auto& fill) {
    outgoing out{net_, net_.to(world_rank(peer)), lane_};
    out.write_size(members_.id);
    out.write_size(call.number_);
    std::size_t kept = out.written();
    try {
      if (status) fill(out, kept);
    } catch (...) {
      status = failure_here();
    }
    if (!status) {
      out.truncate(kept);
      out.write_byte(failure_tag);
      write_failure(out, status.error());
    }
    // This rank may be done with the collective, and compute, while its peer waits for this.
    out.send(collective_record, true);
  }
  /// The exception that is being handled, as every rank will see it.
  [[nodiscard]] error failure_here() const;

  /// Fails what is under way, if a member is among the ranks that are lost.
  void review_losses();
  /// Fails what is under way, and whatever starts later.
  void close(const error& cause);
  [[nodiscard]] bool is_closed() const noexcept { return ended_.has_value(); }
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  struct place {
    /// Null before it has reached the master, and once it is over.
    std::unique_ptr<collective> call;
    bool is_over = false;
  };

  struct early_data {
    int sender;
    fabric::buffer message;
  };

  void run(std::unique_ptr<collective> started);
  [[nodiscard]] bool has_ended();
  [[nodiscard]] collective* find(std::uint64_t number) noexcept;
  /// Calls `work` unless the collective has failed, and takes an exception for its failure.
  void attempt(collective& call, const auto& work);

  /// Takes a collective as far as it goes, and finishes it if that is its end. Only the call that
  /// starts it `may_wait`.
  void advance(collective& call, bool may_wait = false);
  void wake(collective& call);
  void resume(std::uint64_t number);
  /// Each returns whether that part of the collective is over.
  bool take_step(collective& call, bool may_wait);
  bool move_data(collective& call);
  bool move_chunks(collective& call);
  void leave_steps(collective& call);
  void finish(collective& call);
  static void report(collective& call);

  void send(collective& call, const plan::step& at);
  /// `payload` is null if the collective must write the message.
  void send_encoded(collective& call, const plan::step& at, const fabric::bytes* payload);
  void receive(collective& call, reader& in);
  /// Receives the message that a collective awaits, if that comes at once.
  void await_step(collective& call);
  void keep_early(std::uint64_t number, int sender, reader& in);

  // Data is a part or a chunk, from its tag on.
  void on_data(std::uint64_t number, int sender, reader& in);
  [[nodiscard]] bool try_take_data(collective& call, int sender, reader in);
  bool take_early_data(collective& call);
  void turn_away(std::uint64_t number, int sender, reader in) const;
  void turn_away_early_data(std::uint64_t number);

  team_table& table_;
  message_engine& net_;
  executor& master_;
  team_members members_;
  lane lane_;
  bool kept_by_table_;
  std::size_t longest_step_;
  std::shared_ptr<const plan> plan_;
  /// Taken by the calling thread, so that calls keep their order on the way to the master.
  std::atomic<std::uint64_t> started_{0};
  biased_lock starting_;
  /// By number, from the first that is not over.
  numbered_queue<place> calls_;
  /// Those that `close` has failed while the fabric still read their memory, by number.
  std::map<std::uint64_t, std::unique_ptr<collective>> lending_;
  std::shared_ptr<team_core> busy_;
  std::size_t losses_reviewed_ = 0;
  std::optional<error> ended_;
  /// Messages that came before their step, by number and the sender's rank in the job.
  recycling_map<std::pair<std::uint64_t, int>, fabric::buffer> early_;
  /// Data that came before its turn, by number and in order.
  std::multimap<std::uint64_t, early_data> early_data_;
  call_names names_;
};

}  // namespace odeon::detail
