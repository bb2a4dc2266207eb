#pragma once

#include <memory>

#include "move/stage.hpp"
#include "move/window.hpp"
#include "site/metadata_exchange.hpp"
#include "site/site.hpp"
#include "site/staging_buffer.hpp"

namespace odeon::io::detail {

/// What an aggregator keeps from one stage to the next. It belongs to that actor.
struct aggregator_state {
  aggregator_state(const site& opened, const mail_address& own)
      : state{opened.state},
        support{opened.support},
        member{opened.talk.rank()},
        limits{opened.limits},
        file{opened.file},
        mailbox{own},
        channels{opened.talk, *state, limits, own},
        metadata{support, *state, channels, own, opened.owner} {}

  std::shared_ptr<file_state> state;
  odeon::detail::io_support support;
  /// This rank, in the file's team.
  int member;
  file_limits limits;
  /// Null on a rank that has not opened it.
  std::shared_ptr<stored_file> file;
  mail_address mailbox;
  file_channels channels;
  metadata_exchange metadata;
  staging_buffer staging{support.host().face(), *state};
};

/// What some work for a duty has done, or has found.
struct work_result {
  file_statistics counts{};
  std::vector<parcel> chunks{};
};

/// The message that says that such work has finished.
struct work_report {
  /// An index into the stage's duties.
  std::size_t duty;
  result<work_result> outcome;
};

/// What all of a rank's parts in one stage share: the plan, and the work that runs outside the
/// actor. After a failure, a rank spares its disk but keeps to the protocol.
class mover {
 public:
  mover(aggregator_state& at, std::shared_ptr<const stage> what) noexcept
      : here{at}, plan{std::move(what)} {}

  /// Each of these ends with the message `what` and a `work_report`, which goes to `settle`. The
  /// work gives a `work_result`.
  template <class F>
  void on_disk(caf::atom_value what, std::size_t duty, F work) {
    auto report = [duty, rank = here.state->who().rank](result<work_result>&& outcome) {
      if (!outcome) return work_report{duty, on_rank(rank, outcome.error())};
      return work_report{duty, std::move(outcome)};
    };
    run_on_disk(
        here.support, disk_lane::data, [kept = plan, work = std::move(work)] { return work(); },
        here.mailbox.expect<work_result>(what, report));
    ++work_under_way_;
  }
  void ask_owner(caf::atom_value what, std::size_t duty, metadata_request wanted);
  /// Counts the work, or notes its failure.
  void settle(const work_report& report);
  /// Whether no work can be using the program's memory.
  [[nodiscard]] bool is_idle() const noexcept { return work_under_way_ == 0; }

  /// Whether the next duty may begin beside that many windows.
  [[nodiscard]] bool has_room_for_duty(std::size_t windows) const noexcept;
  /// Starts a duty that needs no window, if it is one. It ends with the message `moved`.
  bool try_direct(std::size_t duty);
  [[nodiscard]] std::shared_ptr<window> new_window(const duty& job) const;
  /// What the answer to an ask may take, with a little for the messages themselves.
  [[nodiscard]] std::uint64_t cost_of(const contribution& theirs,
                                      bool with_elements) const noexcept;

  aggregator_state& here;
  const std::shared_ptr<const stage> plan;
  /// The first failure of the disk.
  fault trouble;

 private:
  std::size_t work_under_way_ = 0;
};

}  // namespace odeon::io::detail
