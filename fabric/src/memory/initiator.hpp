#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/fifo.hpp"
#include "memory/map_cache.hpp"
#include "memory/operation.hpp"
#include "messages/sender.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::fabric {

/// The caller's side of one-sided operations. It carries one out through a mapping, or else cuts it
/// into pieces, each a transfer of the NIC or a message. It belongs to the driver, but for the
/// calls marked "any thread".
class initiator {
 public:
  /// `max_payload` fits every transport of the endpoint, since an answer may come back on any.
  initiator(peer_table& peers, map_cache& maps, sender& out, buffer_pool& pool, sleeper& driver,
            std::size_t max_payload) noexcept
      : peers_{peers},
        maps_{maps},
        out_{out},
        pool_{pool},
        driver_{driver},
        max_payload_{max_payload} {}

  /// Accepts it or says why not. It fills in the size. Any thread.
  result<> start(operation& wanted);

  /// After a failure, nothing more from that peer can be believed.
  result<> handle(peer_id from, const memory_header& reply, bytes rest);
  /// As in `packet_sink`. The bytes of a transfer that failed go again, as messages.
  void transferred(void* token, bool has_succeeded);

  [[nodiscard]] bool has_completions() const noexcept {
    // A hint: the list itself is read under the lock, and `sleeper::enter` fences the last look.
    return has_completions_.load(std::memory_order_relaxed);
  }
  /// Moves them to their queues.
  void complete();

  /// Whether every piece is with the sender, or has arrived. Any thread.
  [[nodiscard]] bool is_flushed() const noexcept { return unflushed_.load() == 0; }

  /// Fails the peer's operations, now and from now on. One that the NIC is working on completes
  /// only when that gives its memory back.
  void lose(peer_id peer, const error& cause);
  /// Follows `lose`. False while the NIC still works for that peer, and then it must be repeated.
  [[nodiscard]] bool forget(peer_id peer);
  /// For when the NICs have closed.
  void close(const error& cause);

 private:
  /// An operation that has not completed.
  struct job : operation {
    /// The position of the first byte that is in no piece yet.
    std::uint64_t issued = 0;
    std::uint32_t messages = 0;
    /// The messages whose bytes the link may still read in the caller's memory.
    std::uint32_t loans = 0;
    /// With the NIC, or failed there and not yet repeated.
    std::uint32_t transfers = 0;
    bool is_waiting = false;
    /// The first failure.
    result<> status;
  };

  struct piece {
    job* of = nullptr;
    std::uint64_t position = 0;
    std::size_t size = 0;
    /// The number that the link has for its loan, or 0.
    std::uint64_t loan = 0;
  };

  struct lease {
    enum class stage : std::uint8_t { asked, granted, recalled };

    stage now = stage::asked;
    std::uint32_t transfers = 0;
    std::uint64_t size = 0;
    nic_address start;
  };

  /// What is under way with one peer.
  struct target {
    /// Jobs with bytes that are in no piece yet.
    fifo<job*> waiting;
    fifo<piece> unanswered;
    /// What is left of transfers that failed.
    fifo<piece> to_repeat;
    std::size_t message_load = 0;
    std::size_t transfers = 0;
    /// By region.
    std::unordered_map<std::uint64_t, lease> leases;
    result<> status;
  };

  struct report {
    completion_queue* queue;
    event kind;
    peer_id peer;
    std::uint64_t size;
    void* context;
    result<> status;
  };

  result<> finish_mapped(const operation& done, access_status outcome);
  result<> enqueue(const operation& wanted);
  void ask_for_lease(target& to, const operation& wanted);
  result<> take_answer(target& from, const memory_header& answer, bytes rest);
  void release_if_idle(target& to, peer_id peer, std::uint64_t region);

  /// Issues what the windows have room for.
  void pump(target& to);
  /// False, if the job must wait for a piece of this peer to end.
  bool issue_piece(target& to, job& next);
  bool issue_transfer(target& to, job& next, lease& held);
  /// Returns how many of those bytes it took.
  std::size_t issue_message(target& to, job& next, std::uint64_t position, std::uint64_t size);
  /// Straight from the caller's memory, if the link can take it so. It fills in the loan.
  bool try_put_in_place(piece& part);
  /// False, if the window filled first.
  bool repeat_transfers(target& to);
  [[nodiscard]] static lease* lease_for(target& to, const job& next);

  static void fail(job& failed, const error& cause);
  /// Reports what is due, and frees a job that has ended.
  void settle(job& changed);
  void add_report(const operation& about, event kind, const result<>& status);

  peer_table& peers_;
  map_cache& maps_;
  sender& out_;
  buffer_pool& pool_;
  sleeper& driver_;
  std::size_t max_payload_;
  std::atomic<bool> has_completions_{false};
  /// The jobs that wait, and the transfers.
  std::atomic<std::size_t> unflushed_{0};
  std::vector<report> completing_;

  /// Guards what follows. It is taken before the locks of the sender and the transports.
  odeon::detail::spin_lock lock_;
  std::unordered_map<peer_id, target> targets_;
  std::vector<std::unique_ptr<job>> jobs_;
  std::vector<job*> idle_jobs_;
  /// The token of a transfer is its piece.
  std::vector<std::unique_ptr<piece>> tokens_;
  std::vector<piece*> idle_tokens_;
  std::vector<report> reports_;
};

}  // namespace odeon::fabric
