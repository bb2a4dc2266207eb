#pragma once

#include <caf/actor_control_block.hpp>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "odeon/personas/task.hpp"
#include "odeon/runtime/detail/services/published_actor.hpp"

namespace odeon::detail {

class actor_rank;

/// What a job has published. Every rank has all the names, so they outlast any of them. Any thread
/// may call it.
class name_table {
 public:
  /// A count that passes every one that its rank has seen, and that rank. The greater wins, so all
  /// ranks end alike, in whatever order they hear.
  using version = std::pair<std::uint64_t, int>;

  /// A null actor takes the name away.
  using publication = std::tuple<std::string, version, published_actor>;

  /// Throws `errc::invalid_argument` unless it could be published.
  static void check_name(std::string_view name);

  /// It tells the other ranks.
  void set(actor_rank& host, std::string_view name, const published_actor& given);
  void hear(actor_rank& host, publication heard);
  /// Whether the other ranks have all that this one has set.
  [[nodiscard]] bool is_settled() const;
  /// A count below which nothing of this rank's can reach any rank from now on. It is above
  /// `seen`, unless an earlier publication is still on its way.
  [[nodiscard]] std::uint64_t watermark(std::uint64_t seen);

  /// Throws `errc::not_found`.
  [[nodiscard]] published_actor find(std::string_view name) const;
  [[nodiscard]] std::map<std::string, caf::strong_actor_ptr> list() const;

  /// Tags are this rank's alone.
  void add_tag(std::uint64_t label);
  [[nodiscard]] bool has_tag(std::uint64_t label) const;

  /// Lets go of every actor, and takes no more.
  void close();

 private:
  struct entry {
    version stamp;
    published_actor given;
  };

  void confirm(std::uint64_t count);
  /// A name that was taken away keeps its entry, as a tombstone, so that an earlier publication
  /// which is still on its way cannot bring it back. This drops those below every rank's watermark.
  task<> drop_tombstones(actor_rank& host, std::uint64_t seen);

  /// No actor is released under it.
  mutable std::mutex lock_;
  std::map<std::string, entry, std::less<>> entries_;
  std::set<std::uint64_t> tags_;
  std::uint64_t latest_ = 0;
  bool closed_ = false;
  /// How many ranks have yet to confirm each of this rank's publications, by its count.
  std::map<std::uint64_t, int> unconfirmed_;
  std::size_t new_tombstones_ = 0;
  bool is_dropping_ = false;
};

}  // namespace odeon::detail
