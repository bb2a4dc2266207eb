#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

/// Runs the frames that are for the master persona, on it.
class call_server {
 public:
  /// If `charged`, the server owes the link the records' bytes and `call_frame_overhead`.
  virtual void serve(peer_link& from, fabric::bytes frame, bool charged) = 0;
  /// For a frame of one record. It is charged, and so are its attachments.
  virtual void serve_attached(peer_link& from, fabric::bytes frame, attachment_list&& attached) = 0;
  /// The link is lost, and the job goes on.
  virtual void on_loss(const peer_link& link) = 0;

 protected:
  ~call_server() = default;
};

/// Who polls: any worker, a thread that does nothing else, or only the program's own threads. Under
/// `odeon::run`, worker 0 is the program's.
enum class scheduler_mode : std::uint8_t { floating, dedicated, manual };

struct actor_rank_settings {
  network_settings net;
  /// With none, the threads that make progress run actors and tasks.
  int workers = 1;
  /// Whether there are more threads than cores, so that spinning would keep another off its core.
  bool oversubscribed = false;
  scheduler_mode mode = scheduler_mode::floating;
  /// Whether the program's own thread takes the master persona, instead of worker 0.
  bool embedded = false;
};

/// Gives a value that is the same twice only if nothing could run in between, or none if something
/// can run now.
using mark_source = std::function<std::optional<std::uint64_t>()>;

}  // namespace odeon::detail
