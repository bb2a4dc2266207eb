#pragma once

#include <odeon/fabric/clock.hpp>
#include <unordered_map>

#include "messages.hpp"
#include "table.hpp"

namespace kv {

/// One copy of a part of the keys, as a plain object that sends nothing.
///
/// The primary notes only which keys its backup lacks, and an update has their state at the moment
/// when it is made. So a restore runs beside new writes, and cannot undo one.
class shard {
 public:
  /// Far longer than a client goes on with one batch.
  static constexpr std::chrono::minutes receipts_last{5};

  shard(bool is_whole, bool has_backup) : is_whole_{is_whole}, has_backup_{has_backup} {}

  /// Gives the outcomes of a well-formed batch. One that comes again writes nothing. One that its
  /// client has since gone past throws `errc::cancelled`.
  std::string apply(const batch& asked, odeon::time_point now);

  /// The backup is now one that has nothing, or there is none.
  void change_backup(bool has_backup);
  [[nodiscard]] bool is_restoring() const noexcept { return is_restoring_; }
  /// Has all that `apply` has changed since the last, and a part of a restore. The caller must know
  /// the fate of one before it makes the next.
  update next_update();
  /// The last one has not arrived.
  void take_back_update();

  /// In a backup.
  void take(update news, odeon::time_point now);

  [[nodiscard]] holding held() const noexcept { return {values_.size(), is_whole_ ? 1U : 0U}; }

 private:
  struct backlog {
    std::vector<std::string> keys;
    std::vector<std::uint64_t> clients;
  };

  [[nodiscard]] code absence() const noexcept { return is_whole_ ? code::missing : code::lost; }
  [[nodiscard]] const receipt* receipt_of(std::uint64_t client) const;
  void keep(receipt latest, odeon::time_point now);
  code write(const record& change);
  void describe(const std::string& key, std::string& changes) const;

  table values_;
  bool is_whole_;
  bool has_backup_;
  bool is_restoring_ = false;

  /// By client. Now and then the older ones are dropped, and the others take their place.
  std::unordered_map<std::uint64_t, receipt> receipts_;
  std::unordered_map<std::uint64_t, receipt> older_receipts_;
  odeon::time_point aged_at_{};

  backlog unsent_;
  backlog last_sent_;
  std::vector<std::string> unrestored_;
};

}  // namespace kv
