#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "site/file_channels.hpp"
#include "site/metadata_owner.hpp"

namespace odeon::io::detail {

/// What a rank asks of the metadata owner on its own, and who wants the answer.
struct metadata_query {
  metadata_request wanted;
  route way;
  completion<metadata_reply> done;
};

/// Takes a rank's queries to the metadata owner, and on the owner's rank answers those of the
/// others. It admits one at a time, so that many ranks take no more of its memory than one. It
/// belongs to an aggregator.
class metadata_exchange {
 public:
  /// The owner is null on all ranks but the team's first.
  metadata_exchange(const odeon::detail::io_support& support, const file_state& file,
                    file_channels& channels, mail_address mailbox,
                    std::shared_ptr<metadata_owner> owner) noexcept
      : support_{support},
        file_{file},
        channels_{channels},
        mailbox_{std::move(mailbox)},
        owner_{std::move(owner)} {}

  void ask(metadata_query&& query);
  /// Throws `errc::malformed` for a message that comes out of turn.
  void on_message(const arrival& message);
  /// The owner has run the request that was admitted.
  void on_served(const metadata_reply& found);
  /// Admits the next rank, if there is room for its answer.
  void advance();
  /// Fails the queries that wait for another rank.
  void fail(const error& cause);

 private:
  struct turn {
    int rank;
    route way;
  };

  void ask_for_turn();
  void on_admit();
  void on_request(const arrival& request);
  void on_reply(const arrival& reply);

  odeon::detail::io_support support_;
  const file_state& file_;
  file_channels& channels_;
  mail_address mailbox_;
  std::shared_ptr<metadata_owner> owner_;

  /// This rank's. The owner has heard only of the first.
  std::deque<metadata_query> queries_;
  bool is_admitted_ = false;

  /// The other ranks', at the owner.
  std::deque<turn> turns_;
  std::optional<turn> admitted_;
  /// Set while the admitted rank's request runs.
  std::optional<memory_meter::charge> running_;
};

}  // namespace odeon::io::detail
