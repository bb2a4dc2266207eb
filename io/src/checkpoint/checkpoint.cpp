#include "odeon/io/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checkpoint/stored_part.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/detail/io_support.hpp"
#include "storage/files.hpp"
#include "storage/gated_storage.hpp"

namespace odeon::io {
namespace {

constexpr int checkpoint_format = 1;
constexpr const char* format_attribute = "odeon_checkpoint";

/// Runs `work`, and closes the file whatever happens.
task<> use_and_close(file opened, task<> work) {
  const future<> used = start(std::move(work));
  const result<> outcome = co_await used.result();
  const result<> closed = co_await opened.close().result();
  outcome.value();
  closed.value();
}

task<> check_owner(file in, std::string program) {
  const result<int> format = co_await in.attribute<int>("/", format_attribute).result();
  if (!format && format.error().code() == errc::not_found)
    throw error{errc::refused, "it is an HDF5 file, but no checkpoint"};
  if (*format != checkpoint_format)
    throw error{errc::refused, fmt::format("it has format {}, and this release reads format {}",
                                           *format, checkpoint_format)};
  const std::string owner = co_await detail::read_label(in, "/", "program");
  if (owner != program)
    throw error{errc::refused, fmt::format("it is from the program {}, and this is {}",
                                           fabric::in_quotes(owner), fabric::in_quotes(program))};
}

/// Empty if there is none.
task<std::optional<file>> open_if_there(runtime& rt, std::filesystem::path path,
                                        file_options options) {
  const result<file> opened = co_await file::open(rt.world(), path, options).result();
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
  co_await check_owner(in, program);
  for (const detail::checkpoint_part& each : parts) {
    detail::pieces own = co_await read_part(rt, in, each);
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

error about_checkpoint(const char* verb, const std::filesystem::path& path, const error& cause) {
  return {cause.code(), fmt::format("{} of the checkpoint {}: {}", verb,
                                    fabric::in_quotes(path.native()), cause.what())};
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
  add({std::move(name), core.kind().state_name, core.kind().try_state, array});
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
  try {
    std::vector<detail::pieces> values = co_await detail::take_all(rt_, parts_);
    if (!is_ours_) {
      const std::optional<file> old = co_await open_if_there(rt_, path_, options_);
      if (old) co_await use_and_close(*old, check_owner(*old, program_));
      is_ours_ = true;
    }

    const std::filesystem::path target = detail::resolved(path_);
    const std::filesystem::path draft = target.native() + ".new";
    file_options anew = options_;
    anew.overwrite = true;
    const file out = co_await file::create(rt_.world(), draft, anew);
    const future<> written =
        start(use_and_close(out, write_all(rt_, out, program_, parts_, std::move(values))));
    const result<> outcome = co_await written.result();
    const auto publish = [draft, target, is_whole = static_cast<bool>(outcome)](storage& where) {
      if (!is_whole) return where.remove(draft);
      where.rename(draft, target, true);
      where.sync_folder(target.parent_path());
    };
    const future<> published = start(on_first_disk(rt_, options_.storage, publish));
    const result<> ended = co_await published.result();
    outcome.value();
    ended.value();
  } catch (const error& cause) {
    throw about_checkpoint("save", path_, cause);
  }
}

task<bool> checkpoint::restore() {
  try {
    co_await odeon::detail::io_support{rt_.world()}.quiesce();
    const std::optional<file> in = co_await open_if_there(rt_, path_, options_);
    if (!in) co_return false;
    std::vector<std::shared_ptr<const detail::pieces>> values;
    co_await use_and_close(*in, read_all(rt_, *in, program_, parts_, values));
    is_ours_ = true;
    co_await detail::give_all(rt_, parts_, values);
    co_return true;
  } catch (const error& cause) {
    throw about_checkpoint("restore", path_, cause);
  }
}

}  // namespace odeon::io
