#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/qos/detail/protocols/handshake.hpp"

namespace odeon::qos {

/// Finds the members of a job that have died, over frames that may be lost. It does no I/O.
///
/// Members stand in a ring, and each pings its two living neighbours. A death spreads to the
/// members 1, 2, 4 and so on places away, and every ping carries a digest of the dead, so all come
/// to agree. The dead are named only in an answer, so a member that has gone deaf cannot accuse the
/// others. A declared death is final: a dead member that speaks is told so, and nothing else.
///
/// The news of a death also says whether somebody saw the member's process end. Otherwise it may
/// still run, beyond a split in the network.
class liveness {
 public:
  using member = std::uint32_t;

  /// Silence is counted in pings, so a member that was stopped itself accuses nobody for it.
  static constexpr std::uint32_t pings_in_a_timeout = 16;

  enum class evidence : std::uint8_t {
    gone,         ///< Its connection has closed.
    silence,      ///< It has stopped answering.
    never_heard,  ///< It has never answered.
    cut_off,      ///< It answers, but the owner's link to it has broken.
    hearsay,      ///< Another member says so.
  };

  /// Called from within the machine's own calls, which they must not make.
  class actions {
   public:
    virtual void send(member to, fabric::bytes frame) = 0;
    virtual void on_dead(member who, evidence why, bool has_ended) = 0;
    /// Another member takes this one for dead. Nothing follows.
    virtual void on_shut_out(member by) = 0;
    /// What this member answers to `ask_progress`: a count that rises while its owner polls.
    [[nodiscard]] virtual std::uint32_t progress() const { return 0; }
    /// Another member's answer.
    virtual void on_progress(member /*who*/, std::uint32_t /*count*/) {}

   protected:
    ~actions() = default;
  };

  /// `ring` has each member from 0 up, once. With a `timeout` of 0, silence proves nothing.
  liveness(member self, std::vector<member> ring, const job_key& key, duration timeout,
           actions& owner);

  [[nodiscard]] time_point due() const noexcept { return due_; }
  void tick(time_point now);

  /// Gives the sender, unless the frame is not a member's for this one.
  std::optional<member> read(fabric::bytes frame);

  /// Its connection has closed, in a way that may prove that its process `has_ended`.
  void lose(member who, bool has_ended);
  /// The owner's own link to it has broken, so one of the two must go. It is asked first, since it
  /// may have dropped this member as dead.
  void doubt(member who);
  /// Leads to `on_progress`, unless a frame is lost.
  void ask_progress(member who);

 private:
  enum class kind : std::uint32_t { ping = 1, pong, news, progress_query, progress_answer };
  struct heading;

  struct watch {
    std::uint32_t unanswered = 0;
    bool has_answered = false;
    /// The first ping whose answer settles a doubt.
    std::optional<std::uint32_t> doubted_from;
  };

  [[nodiscard]] member at(std::ptrdiff_t distance) const noexcept;
  void choose_watched();
  void choose_on_side(int direction, std::map<member, watch>& chosen) const;
  void send(kind what, member to, std::uint32_t serial, bool names_the_dead);
  void take(const heading& said, const std::vector<member>& their_dead);
  void declare(member who, evidence why, bool has_ended = false);
  void follow_up();
  void spread();

  member self_;
  std::vector<member> ring_;
  std::ptrdiff_t place_;
  job_key key_;
  duration timeout_;
  actions& owner_;

  time_point due_{};
  std::uint32_t serial_ = 0;
  std::map<member, watch> watched_;
  /// Each with whether it has ended.
  std::map<member, bool> dead_;
  std::uint64_t digest_ = 0;
  bool has_news_ = false;
  int spreads_left_ = 0;
  bool is_shut_out_ = false;
};

}  // namespace odeon::qos
