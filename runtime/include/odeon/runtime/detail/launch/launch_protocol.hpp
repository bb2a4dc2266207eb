#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/result.hpp"

/// What `odeon run` and its ranks say to each other.
///
/// Each rank inherits a socket to its launcher. A program joins the job by passing one end of
/// a new connection through it. Nothing else holds that connection, so it closes when the program
/// dies, even if the rank is a script or a debugger that lives on.
namespace odeon::detail::launch {

inline constexpr const char* socket_variable = "ODEON_LAUNCHER";
/// These two are for scripts. A program that joins is told by `welcome`.
inline constexpr const char* rank_variable = "ODEON_RANK";
inline constexpr const char* size_variable = "ODEON_SIZE";

/// A launcher refuses any other, so `knock`, the header and `refusal` keep their form.
inline constexpr std::uint32_t version = 1;

enum class kind : std::uint32_t {
  refusal = 0,    ///< To a rank, instead of `welcome` or the parts. The body says why.
  welcome = 1,    ///< To a rank. The number is its rank, and the body the job's size in decimal.
  part = 2,       ///< From a rank, its part of an allgather; to it, each rank's in turn.
  finish = 3,     ///< From a rank.
  abort = 4,      ///< From a rank. The number is the exit status, and the body the reason.
  may_die = 5,    ///< From a rank: the job has started, and goes on if this rank dies.
  write_off = 6,  ///< From a rank: the job has ended without the rank of that number.
  drains = 7,     ///< From a rank: on `stop` it ends by itself, within that many milliseconds.
  stop = 8,       ///< To such a rank: the launcher has got SIGTERM.
  overdue = 9,    ///< From a rank: an `abort`, because it has waited too long for an allgather.
};

struct message {
  kind what;
  int number;
  time_point sent;
  std::string body;
};

/// Messages over a stream socket. No call blocks. One thread may send while another receives.
class connection {
 public:
  explicit connection(unique_fd socket) noexcept : socket_{std::move(socket)} {}

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

  /// Keeps a message for `flush`.
  void queue(kind what, int number = 0, std::string_view body = {});
  /// Writes what the socket takes. After an error it drops the rest, and the other end reads an
  /// end.
  void flush();
  [[nodiscard]] bool is_flushed() const noexcept { return outgoing_.empty(); }

  /// Reads what has come, for `next`. Returns false once the other end has closed.
  bool receive();
  std::optional<message> next();

 private:
  unique_fd socket_;
  std::string outgoing_;
  std::string incoming_;
};

/// Both ends of a new launcher socket. They close on `exec`.
result<std::pair<unique_fd, unique_fd>> make_launcher_socket();

/// Asks to join. The answer comes on the connection.
result<connection> knock(int launcher_socket);

struct join_request {
  std::uint32_t version;
  connection line;
};

/// Whoever has knocked, if anyone has. It never blocks.
std::optional<join_request> answer(int launcher_socket);

}  // namespace odeon::detail::launch
