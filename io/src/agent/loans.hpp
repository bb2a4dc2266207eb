#pragma once

#include <memory>
#include <vector>

#include "site/site.hpp"

namespace odeon::io::detail {

/// Keeps a file from using memory that the program has lent and may have freed. Such memory counts
/// as gone once nothing can wait for its read or write any more: the program has no ticket, awaits
/// no call, and has either returned from `app` or dropped its `close`. It belongs to the agent.
class loans {
 public:
  explicit loans(site& here) noexcept : here_{here} {}

  /// Before a round, once the last has landed. Drops the reads whose memory is gone, and gives the
  /// round's fault, which is fatal if a write's is.
  task<fault> take_on(const harvest& work);
  /// Once the call has waited for its own round. Gives a fatal fault if memory went meanwhile.
  fault give_back();
  /// At the end of the job: a fatal fault unless every write that borrows has been waited for.
  [[nodiscard]] fault check_at_end(const harvest& work) const;

 private:
  task<> wait_for_master() const;
  [[nodiscard]] bool is_deserted() const;
  fault drop_forsaken_reads(const harvest& work) const;
  fault refuse_writes();
  [[nodiscard]] fault unawaited_write() const;

  site& here_;
  /// The call that began the last round. Null at the end of the job.
  std::shared_ptr<const call_watch> call_;
  /// The writes that borrow, until a call that the program awaits has waited for them.
  std::vector<std::shared_ptr<landing>> writes_;
  bool has_refused_ = false;
};

}  // namespace odeon::io::detail
