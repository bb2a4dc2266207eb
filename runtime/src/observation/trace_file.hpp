#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "launch/event_log.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"

namespace odeon::detail {

struct trace_entry {
  static constexpr int most_others = 4000;

  happening done;
  /// The runtime's own threads count from 0. The program's have the `most_others` numbers after.
  int thread;
};

/// One rank's part of a file in the Trace Event Format, which is a JSON array. All ranks append to
/// it, and viewers also take one that was never closed. Any thread may call it.
class trace_file {
 public:
  /// By one rank, before any opens it. It replaces only an earlier trace, or an empty file.
  static void create(const std::string& path);

  /// `room` is the most that its entries may take.
  trace_file(std::string path, int rank, std::size_t room, const event_log& log);

  /// Before any entry: the time that the file calls 0.
  void count_from(time_point origin) noexcept { origin_ = origin; }
  void name_thread(int thread, std::string_view name);
  /// Once it has no room, or a write fails, it warns and takes no more.
  void append(std::span<const trace_entry> entries);
  /// Takes no more.
  void stop();
  /// By one rank, once all have stopped.
  void close_array();
  /// Last of all. It gives the first failure of a write.
  result<> close();

 private:
  void format(const trace_entry& entry);
  void write_out();
  void give_up(std::string_view why);

  std::string path_;
  int rank_;
  std::size_t room_;
  const event_log& log_;
  time_point origin_{};
  unique_fd file_;
  /// On NFS, appends from several hosts overwrite each other unless they hold a lock.
  bool needs_lock_;

  std::mutex lock_;
  bool has_stopped_ = false;
  result<> written_;
  std::uint64_t loose_spans_ = 0;
  std::string text_;
};

}  // namespace odeon::detail
