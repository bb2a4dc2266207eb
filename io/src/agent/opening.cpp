#include "agent/opening.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "agent/joint_call.hpp"
#include "move/aggregator_choice.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {
namespace {

/// What tells a rank that it sees the metadata owner's file, and not another of that name.
struct likeness {
  bool operator==(const likeness&) const = default;

  std::string path;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, likeness& it) {
  return visit(it.path, it.size, it.checksum);
}

likeness likeness_of(const std::filesystem::path& path, stored_file& file) {
  std::array<std::byte, 4096> start{};
  file.read(0, start);
  return {path.native(), file.size(), crc_of(start)};
}

journaled_file::purpose purpose_of(const opening& wanted) noexcept {
  using enum journaled_file::purpose;
  if (wanted.is_new) return wanted.options.overwrite ? overwrite : create;
  return wanted.options.append ? append : read;
}

task<> agree_to_open(site& here, const opening& wanted) {
  joint_call own;
  try {
    here.limits = limits_of(here.support.settings(), wanted.options);
  } catch (const error& cause) {
    own.trouble = fault_of(cause, false);
  }
  constexpr std::array purposes{"to read", "to append", "to create", "to overwrite"};
  own.call = fmt::format("open({}, {}{}, aggregators {}, window {}, alignment {}, chunks up to {})",
                         fabric::in_quotes(wanted.path.native()),
                         purposes[static_cast<std::size_t>(purpose_of(wanted))],
                         wanted.options.stay_durable ? "" : ", not staying durable",
                         here.limits.aggregators, here.limits.window, here.limits.alignment,
                         here.limits.parcel);
  const joint_call all = co_await agree(here, own);
  if (all.trouble) throw all.trouble.as_error();
}

task<likeness> open_books(site& here, const opening& wanted) {
  std::pair<fault, likeness> answer;
  if (here.talk.rank() == 0) {
    // Not the program's random numbers, which must not depend on its files.
    const std::uint64_t nonce = here.support.host().net().settings().self.incarnation ^
                                std::filesystem::hash_value(wanted.path);
    auto work = [wanted, nonce, limits = here.limits] {
      auto owner = std::make_shared<metadata_owner>(
          *wanted.options.storage, wanted.path, purpose_of(wanted), nonce, wanted.model, limits);
      return std::pair{owner, likeness_of(owner->bytes().path(), *owner->bytes().file())};
    };
    auto opened = here.on_disk(disk_lane::catalog, std::move(work));
    const auto made = co_await std::move(opened).result();
    if (made) {
      std::tie(here.owner, answer.second) = *made;
      here.file = here.owner->bytes().file();
    } else {
      answer.first = fault_of(made.error(), false);
    }
  }
  answer = co_await here.talk.broadcast(std::move(answer), 0);
  if (answer.first) throw answer.first.as_error();
  co_return answer.second;
}

/// Collective. One host may be the server of the others, so every rank looks.
task<bool> is_coherent_everywhere(site& here, const opening& wanted, const likeness& owners) {
  auto work = [where = wanted.options.storage, path = std::filesystem::path{owners.path}] {
    return where->is_coherent(path.parent_path());
  };
  future<bool> asked = here.on_disk(disk_lane::data, std::move(work));
  const result<bool> own = co_await std::move(asked).result();
  // A rank that lacks the folder is named when it opens the file.
  const bool may_open = own ? *own : own.error().code() == errc::not_found;
  co_return co_await here.talk.allreduce(may_open, std::logical_and<>{});
}

task<> choose_openers(site& here, const opening& wanted, const likeness& owners) {
  const std::vector<locality> ranks = co_await here.talk.allgather(here.support.locality());
  for (const locality& each : ranks) here.opens_file.push_back(each.first == ranks.front().first);
  if (std::ranges::count(here.opens_file, false) != 0) {
    const bool is_coherent = co_await is_coherent_everywhere(here, wanted, owners);
    if (is_coherent) here.opens_file.assign(ranks.size(), true);
  }
  here.aggregators = choose_aggregators(ranks, here.opens_file, here.limits.aggregators);
}

task<> open_elsewhere(site& here, const opening& wanted, const likeness& owners) {
  fault trouble;
  if (!here.owner && here.opens_file[static_cast<std::size_t>(here.talk.rank())]) {
    const auto how = here.state->who().is_writable ? storage::mode::write : storage::mode::read;
    auto work = [where = wanted.options.storage, owners, how] {
      std::shared_ptr<stored_file> file = open_if_there(*where, owners.path, how);
      if (!file || likeness_of(owners.path, *file) != owners)
        throw error{errc::unavailable,
                    "it does not see the file that the first rank sees, so they share no coherent "
                    "file system there"};
      return file;
    };
    auto opened = here.on_disk(disk_lane::data, std::move(work));
    const auto made = co_await std::move(opened).result();
    if (made) {
      here.file = *made;
    } else {
      trouble = fault_of(on_rank(here.rank(), made.error()), false);
    }
  }
  trouble = co_await here.spread(here.talk, trouble);
  if (trouble) throw trouble.as_error();
}

}  // namespace

task<> open_file(site& here, const opening& wanted) {
  const auto phase = here.support.phase("opening");
  co_await agree_to_open(here, wanted);
  here.moves = co_await here.talk.split(0, here.talk.rank());
  const likeness owners = co_await open_books(here, wanted);
  co_await choose_openers(here, wanted, owners);
  co_await open_elsewhere(here, wanted, owners);
}

task<> release_file(site& here) {
  // The work is destroyed before its future is ready, and holds the last references.
  const future<> data = here.on_disk(disk_lane::data, [file = std::move(here.file)] {});
  static_cast<void>(co_await data.result());
  const future<> owner = here.on_disk(disk_lane::catalog, [owner = std::move(here.owner)] {});
  static_cast<void>(co_await owner.result());
}

}  // namespace odeon::io::detail
