#include "odeon/io/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agent/agent.hpp"
#include "checkpoint/obligation.hpp"
#include "checkpoint/stored_part.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"
#include "storage/files.hpp"
#include "storage/gated_storage.hpp"

namespace odeon::io {

struct detail::file_access {
  /// As `file::open` or `file::create` on the world, for a caller that is sure to close the file.
  static future<file> open(runtime& rt, opening wanted) {
    auto [opened, done] = odeon::detail::make_future<file>();
    wanted.is_closed_at_end = false;
    agent::launch(
        rt.world(), std::move(wanted),
        converting<file_core>(std::move(done), [](const file_core& core) { return file{core}; }));
    return std::move(opened);
  }
};

namespace {

constexpr int checkpoint_format = 2;
constexpr const char* format_attribute = "odeon_checkpoint";

/// Runs `work`, and closes the file whatever happens.
task<> use_and_close(file opened, task<> work) {
  const future<> used = start(std::move(work));
  const result<> outcome = co_await used.result();
  const result<> closed = co_await opened.close().result();
  outcome.value();
  closed.value();
}

/// Gives the file's format.
task<int> check_owner(file in, std::string program) {
  const result<int> format = co_await in.attribute<int>("/", format_attribute).result();
  if (!format && format.error().code() == errc::not_found)
    throw error{errc::refused, "it is an HDF5 file, but no checkpoint"};
  if (*format < 1 || *format > checkpoint_format)
    throw error{errc::refused,
                fmt::format("it has format {}, and this release reads up to format {}", *format,
                            checkpoint_format)};
  const std::string owner = co_await detail::read_label(in, "/", "program");
  if (owner != program)
    throw error{errc::refused, fmt::format("it is from the program {}, and this is {}",
                                           fabric::in_quotes(owner), fabric::in_quotes(program))};
  co_return *format;
}

task<> refuse_unless_own(file in, std::string program) {
  co_await check_owner(in, program);
}

/// Empty if there is none.
task<std::optional<file>> open_if_there(runtime& rt, std::filesystem::path path,
                                        file_options options) {
  const future<file> opening = detail::file_access::open(rt, {path, options, false});
  const result<file> opened = co_await opening.result();
  if (!opened && opened.error().code() == errc::not_found) co_return std::nullopt;
  // It is no HDF5 file.
  if (!opened && opened.error().code() == errc::invalid_argument)
    throw error{errc::refused, opened.error().what()};
  co_return *opened;
}

task<> write_all(runtime& rt, file out, const std::string& program,
                 const std::vector<detail::checkpoint_part>& parts,
                 std::vector<detail::pieces> values) {
  co_await out.set_attribute("/", format_attribute, checkpoint_format);
  co_await detail::write_label(out, "/", "program", program);
  for (std::size_t place = 0; place < parts.size(); ++place) {
    task<> written = write_part(rt, out, parts[place], std::move(values[place]));
    co_await written;
  }
  co_await out.flush(durable);
}

task<> read_all(runtime& rt, file in, const std::string& program,
                const std::vector<detail::checkpoint_part>& parts,
                std::vector<std::shared_ptr<const detail::pieces>>& values) {
  const int format = co_await check_owner(in, program);
  for (const detail::checkpoint_part& each : parts) {
    detail::pieces own = co_await read_part(rt, in, each, format);
    values.push_back(std::make_shared<const detail::pieces>(std::move(own)));
  }
}

/// Collective: the first rank does it, off its workers.
template <class Work>
task<> on_first_disk(runtime& rt, storage* chosen, Work work) {
  auto made = odeon::detail::make_future<void>();
  if (rt.rank() == 0) {
    const odeon::detail::io_support support{rt.world()};
    storage& where = detail::choose_storage(chosen, support.gate());
    support.on_disk(odeon::detail::disk_lane::catalog,
                    [&where, work, done = std::move(made.second)]() mutable {
                      done(odeon::detail::attempt<void>([&] { work(where); }));
                    });
  } else {
    made.second({});
  }
  const result<> outcome = co_await made.first.result();
  co_await detail::agree_on(rt, outcome);
}

std::string call_on(const char* verb, const std::filesystem::path& path) {
  return fmt::format("{} of the checkpoint {}", verb, fabric::in_quotes(path.native()));
}

error about_checkpoint(const char* verb, const std::filesystem::path& path, const error& cause) {
  return {cause.code(),
          fmt::format("{}: {}", call_on(verb, path), detail::without_inner_calls(cause).what())};
}

detail::obligation obligation_to(runtime& rt, const char* verb, const std::filesystem::path& path) {
  return {odeon::detail::io_support{rt.world()}.closers(), call_on(verb, path)};
}

}  // namespace

checkpoint::checkpoint(runtime& rt, std::filesystem::path path, std::string program,
                       const file_options& options)
    : rt_{rt}, path_{std::move(path)}, program_{std::move(program)}, options_{options} {
  options_.overwrite = options_.append = false;
}

void checkpoint::add(std::string name, const actor_array& array) {
  const odeon::detail::array_core& core = core_of(array);
  core.check_inspectable();
  add({std::move(name), core.kind().state_name, core.kind().try_state, core.kind().state_fields(),
       array});
}

void checkpoint::add(detail::checkpoint_part part) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  if (part.name.empty() || part.name.find_first_not_of(allowed) != std::string::npos)
    throw error{
        errc::invalid_argument,
        fmt::format("{} is no name for a checkpoint's part: it takes letters, digits, _ and -",
                    fabric::in_quotes(part.name))};
  if (std::ranges::count(parts_, part.name, &detail::checkpoint_part::name) != 0)
    throw error{errc::already_exists, "the checkpoint has a part with the name " + part.name};
  parts_.push_back(std::move(part));
}

task<> checkpoint::save() {
  return save_copy(*this, obligation_to(rt_, "save", path_));
}

task<bool> checkpoint::restore() {
  return restore_copy(*this, obligation_to(rt_, "restore", path_));
}

task<> checkpoint::save_copy(checkpoint self, detail::obligation duty) {
  duty.begin();
  try {
    std::vector<detail::pieces> values = co_await detail::take_all(self.rt_, self.parts_);
    if (!*self.is_ours_) {
      const std::optional<file> old = co_await open_if_there(self.rt_, self.path_, self.options_);
      if (old) co_await use_and_close(*old, refuse_unless_own(*old, self.program_));
      *self.is_ours_ = true;
    }

    const std::filesystem::path target = detail::resolved(self.path_);
    const std::filesystem::path draft = target.native() + ".new";
    file_options anew = self.options_;
    anew.overwrite = true;
    const future<file> creating = detail::file_access::open(self.rt_, {draft, anew, true, target});
    const file out = co_await creating;
    const future<> written = start(use_and_close(
        out, write_all(self.rt_, out, self.program_, self.parts_, std::move(values))));
    const result<> outcome = co_await written.result();
    const auto publish = [draft, target, is_whole = static_cast<bool>(outcome)](storage& where) {
      if (!is_whole) return where.remove(draft);
      where.rename(draft, target, true);
      where.sync_folder(target.parent_path());
    };
    const future<> published = start(on_first_disk(self.rt_, self.options_.storage, publish));
    const result<> ended = co_await published.result();
    outcome.value();
    ended.value();
  } catch (const error& cause) {
    throw about_checkpoint("save", self.path_, cause);
  }
}

task<bool> checkpoint::restore_copy(checkpoint self, detail::obligation duty) {
  duty.begin();
  try {
    co_await odeon::detail::io_support{self.rt_.world()}.quiesce("restore");
    const std::optional<file> in = co_await open_if_there(self.rt_, self.path_, self.options_);
    if (!in) co_return false;
    std::vector<std::shared_ptr<const detail::pieces>> values;
    co_await use_and_close(*in, read_all(self.rt_, *in, self.program_, self.parts_, values));
    *self.is_ours_ = true;
    co_await detail::give_all(self.rt_, self.parts_, values);
    co_return true;
  } catch (const error& cause) {
    throw about_checkpoint("restore", self.path_, cause);
  }
}

}  // namespace odeon::io
