#include "observation/trace_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <iterator>

#include "launch/json_text.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {
namespace {

/// An element, so that each later one can start with a comma.
constexpr std::string_view trace_heading = R"([{"ph":"M","name":"odeon_trace","pid":1})";

/// In the order of `activity`.
constexpr std::array categories{"persona", "actor", "task",  "sleep", "disk",
                                "trace",   "frame", "frame", "stall", "file"};

unique_fd open_trace(const std::string& path, int flags, std::string_view hint = "") {
  unique_fd file{::open(path.c_str(), flags | O_APPEND | O_CLOEXEC, 0666)};
  if (!file)
    throw system_failure(fmt::format("cannot open the trace {}{}", fabric::in_quotes(path), hint));
  return file;
}

/// With one call if it can, so that no other rank's text comes in between.
result<> write_whole(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(file, text.data(), text.size());
    if (count < 0 && errno != EINTR) return system_failure("cannot write the trace");
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

bool is_on_nfs(const unique_fd& file) noexcept {
  struct statfs facts{};
  return ::fstatfs(file.get(), &facts) == 0 && facts.f_type == NFS_SUPER_MAGIC;
}

result<> set_trace_lock(int file, short type) {
  struct flock whole{};
  whole.l_type = type;
  while (::fcntl(file, F_OFD_SETLKW, &whole) != 0)
    if (errno != EINTR) return system_failure("cannot lock the trace");
  return {};
}

/// NFS learns the file's size as it takes the lock, and sends the text as it gives it up.
result<> write_under_lock(int file, std::string_view text) {
  if (text.empty()) return {};
  if (result<> locked = set_trace_lock(file, F_WRLCK); !locked) return locked;
  const result<> written = write_whole(file, text);
  const result<> unlocked = set_trace_lock(file, F_UNLCK);
  return written ? unlocked : written;
}

double in_microseconds(duration time) {
  return std::chrono::duration<double, std::micro>{time}.count();
}

/// Perfetto finds a thread by this number alone, whatever its process.
int thread_id(int rank, int thread) {
  constexpr int for_each_rank = 10'000;
  return (rank + 1) * for_each_rank + thread;
}

/// The same at both ends of an arrow. It comes round again long after the frame has arrived.
std::uint64_t arrow_id(int from, int to, std::uint64_t frame) {
  return static_cast<std::uint64_t>(from) << 44 | static_cast<std::uint64_t>(to) << 24 |
         (frame & 0xff'ffff);
}

}  // namespace

void trace_file::create(const std::string& path) {
  const unique_fd file = open_trace(path, O_RDWR | O_CREAT);
  struct stat facts{};
  std::string start(trace_heading.size(), '\0');
  const bool is_ours =
      ::fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode) &&
      (facts.st_size == 0 ||
       (::pread(file.get(), start.data(), start.size(), 0) > 0 && start == trace_heading));
  if (!is_ours)
    throw error{errc::already_exists,
                fmt::format("the trace would replace {}, which is not an earlier trace",
                            fabric::in_quotes(path))};
  if (::ftruncate(file.get(), 0) != 0) throw system_failure("cannot empty the trace");
  write_whole(file.get(), trace_heading).value();
}

trace_file::trace_file(std::string path, int rank, std::size_t room, const event_log& log)
    : path_{std::move(path)},
      rank_{rank},
      room_{room},
      log_{log},
      file_{open_trace(path_, O_WRONLY, ", which every host must see")},
      needs_lock_{is_on_nfs(file_)} {
  // Viewers keep the process 0 for the kernel.
  text_ = fmt::format(
      ",\n"
      R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"rank {}"}}}})",
      rank_ + 1, rank_);
}

void trace_file::name_thread(int thread, std::string_view name) {
  const std::lock_guard guard{lock_};
  text_ += fmt::format(
      ",\n"
      R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
      rank_ + 1, thread_id(rank_, thread), json_text(name));
}

void trace_file::format(const trace_entry& entry) {
  const happening& done = entry.done;
  const auto out = std::back_inserter(text_);
  const auto begin = [&](char phase, time_point when) {
    fmt::format_to(out,
                   ",\n"
                   R"({{"ph":"{}","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f})",
                   phase, categories[static_cast<std::size_t>(done.what)], json_text(done.name()),
                   rank_ + 1, thread_id(rank_, entry.thread), in_microseconds(when - origin_));
  };
  if (done.what >= activity::stall) {
    ++loose_spans_;
    begin('b', done.start);
    fmt::format_to(out, R"(,"id2":{{"local":"{:#x}"}})", loose_spans_);
    if (done.peer >= 0) fmt::format_to(out, R"(,"args":{{"peer":{}}})", done.peer);
    text_ += '}';
    begin('e', done.end);
    fmt::format_to(out, R"(,"id2":{{"local":"{:#x}"}})", loose_spans_);
  } else {
    begin('X', done.start);
    fmt::format_to(out, R"(,"dur":{:.3f})", in_microseconds(done.end - done.start));
  }
  if (done.what == activity::actor) fmt::format_to(out, R"(,"args":{{"id":{}}})", done.id);
  if (const bool is_sent = done.what == activity::send; is_sent || done.what == activity::receive) {
    fmt::format_to(out, R"(,"args":{{"peer":{},"bytes":{})", done.peer, done.bytes);
    if (done.messages != 0) fmt::format_to(out, R"(,"messages":{})", done.messages);
    text_ += '}';
    if (done.id != 0)
      fmt::format_to(
          out, R"(,"bind_id":"{:#x}","flow_{}":true)",
          is_sent ? arrow_id(rank_, done.peer, done.id) : arrow_id(done.peer, rank_, done.id),
          is_sent ? "out" : "in");
  }
  text_ += '}';
}

void trace_file::append(std::span<const trace_entry> entries) {
  const std::lock_guard guard{lock_};
  if (has_stopped_) return;
  for (const trace_entry& each : entries) {
    const std::size_t before = text_.size();
    format(each);
    if (text_.size() <= room_) continue;
    text_.resize(before);
    give_up("this rank has filled its share of trace_limit");
    break;
  }
  write_out();
}

void trace_file::write_out() {
  room_ -= std::min(room_, text_.size());
  if (written_) written_ = (needs_lock_ ? write_under_lock : write_whole)(file_.get(), text_);
  if (!written_) give_up(written_.error().what());
  text_.clear();
}

void trace_file::give_up(std::string_view why) {
  if (std::exchange(has_stopped_, true)) return;
  log_.write(log_level::warning, -1, fmt::format("the trace {} ends early: {}", path_, why));
}

void trace_file::stop() {
  const std::lock_guard guard{lock_};
  has_stopped_ = true;
}

void trace_file::close_array() {
  const std::lock_guard guard{lock_};
  text_ += "\n]\n";
  write_out();
}

result<> trace_file::close() {
  const std::lock_guard guard{lock_};
  if (written_) written_ = confirm_writes(file_.get(), "cannot write the trace");
  file_ = {};
  if (written_) return {};
  return error{written_.error().code(),
               fmt::format("the trace {} is incomplete: {}", fabric::in_quotes(path_),
                           written_.error().what())};
}

}  // namespace odeon::detail
