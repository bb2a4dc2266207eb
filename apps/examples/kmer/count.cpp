// file --pieces--> extractors --batches--> counters
//
// Every worker of every rank has an extractor and a counter. An extractor answers for a piece only
// once its k-mers are counted, and a reader leaves only a few pieces unanswered. So no mailbox
// grows, and the last answer tells that the counting is over.

#include "count.hpp"

#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <caf/stateful_actor.hpp>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "extract.hpp"
#include "input_file.hpp"
#include "progress_line.hpp"
#include "sequence_reader.hpp"

namespace kmer {
namespace {

/// A piece's k-mers take 512 KiB, which a core's own cache still holds.
constexpr std::size_t piece_size = std::size_t{64} << 10;
/// Enough that an extractor has work while its reader inflates.
constexpr std::size_t pieces_per_extractor = 4;

using actors = std::vector<caf::actor>;

/// Holds one shard of the k-mers.
caf::behavior counter(caf::stateful_actor<count_table>* self) {
  return {
      [self](const batch& keys) { self->state.add(keys); },
      [self](caf::get_atom) { return self->state.tally(); },
  };
}

/// Sends each k-mer of a piece to its counter, and answers with how many there were.
caf::behavior extractor(caf::event_based_actor* self, const actors& counters, int k) {
  return {[self, counters, k](const std::string& piece) {
    std::vector<batch> batches = extract(piece, k, counters.size());
    std::uint64_t found = 0;
    for (const batch& keys : batches) found += keys.size();

    auto answer = self->make_response_promise<std::uint64_t>();
    auto uncounted = std::make_shared<std::size_t>(counters.size());
    for (std::size_t shard = 0; shard < counters.size(); ++shard) {
      self->request(counters[shard], caf::infinite, std::move(batches[shard]))
          .then(
              [answer, uncounted, found]() mutable {
                if (--*uncounted == 0) answer.deliver(found);
              },
              [answer](caf::error& failure) mutable { answer.deliver(std::move(failure)); });
    }
    return answer;
  }};
}

/// Every rank's actors, by rank. Collective.
odeon::task<std::map<int, actors>> gather(odeon::runtime& rt, actors own) {
  std::map<int, actors> mine{{rt.rank(), std::move(own)}};
  co_return co_await rt.world().allreduce(mine, [](auto all, auto more) {
    all.merge(more);
    return all;
  });
}

/// The rank that reads each file. Rank 0 decides, and keeps every stream: only it has the job's
/// standard input, and it empties pipes in their order, as their writer may expect.
std::vector<int> deal(const std::vector<std::string>& files, int ranks) {
  int turn = std::ranges::any_of(files, input::is_stream) ? 1 : 0;
  std::vector<int> readers;
  readers.reserve(files.size());
  for (const std::string& file : files)
    readers.push_back(input::is_stream(file) ? 0 : turn++ % ranks);
  return readers;
}

/// Deals the pieces of `files` to `extractors` in turn. Returns how many k-mers they counted.
odeon::task<std::uint64_t> feed(odeon::runtime& rt, std::vector<std::string> files,
                                actors extractors, int k) {
  progress_line progress{rt};
  std::deque<odeon::future<std::uint64_t>> unanswered;
  std::uint64_t total = 0;
  std::size_t turn = 0;
  for (const std::string& file : files) {
    sequence_reader reader{file, k, piece_size};
    for (std::string piece = reader.next(); !piece.empty(); piece = reader.next()) {
      const caf::actor& next = extractors[turn++ % extractors.size()];
      unanswered.push_back(rt.request<std::uint64_t>(next, std::move(piece)));
      if (unanswered.size() < pieces_per_extractor * extractors.size()) continue;
      total += co_await unanswered.front();
      unanswered.pop_front();
      progress.show(file, total);
    }
  }
  for (auto& answer : unanswered) total += co_await answer;
  co_return total;
}

histogram sum(histogram all, const histogram& more) {
  for (const auto& [count, kmers] : more) all[count] += kmers;
  return all;
}

}  // namespace

odeon::task<spectrum> count(odeon::runtime& rt, std::vector<std::string> files, int k) {
  actors own_counters(static_cast<std::size_t>(rt.workers()));
  for (caf::actor& own : own_counters) own = rt.system().spawn(counter);
  const auto counters_by_rank = co_await gather(rt, own_counters);
  actors counters;
  for (const auto& [rank, theirs] : counters_by_rank) {
    counters.insert(counters.end(), theirs.begin(), theirs.end());
  }
  actors own_extractors(own_counters.size());
  for (caf::actor& own : own_extractors) own = rt.system().spawn(extractor, counters, k);

  // The ranks that read share out the extractors of all.
  std::vector<int> dealt;
  if (rt.rank() == 0) dealt = deal(files, rt.size());
  const std::vector<int> reader_of = co_await rt.world().broadcast(dealt, 0);
  const int readers = std::ranges::max(reader_of) + 1;
  const auto extractors_by_rank = co_await gather(rt, own_extractors);
  actors extractors;
  for (const auto& [rank, theirs] : extractors_by_rank) {
    if (rank % readers != rt.rank()) continue;
    extractors.insert(extractors.end(), theirs.begin(), theirs.end());
  }
  std::vector<std::string> own_files;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (reader_of[i] == rt.rank()) own_files.push_back(files[i]);
  }

  spectrum result;
  const std::uint64_t fed = co_await feed(rt, own_files, extractors, k);
  result.total = co_await rt.world().allreduce(fed, std::plus<>{});

  std::vector<odeon::future<histogram>> tallies;
  for (const caf::actor& own : own_counters) {
    tallies.push_back(rt.request<histogram>(own, caf::get_atom::value));
  }
  histogram own_counts;
  for (auto& tally : tallies) own_counts = sum(own_counts, co_await tally);
  result.counts = co_await rt.world().allreduce(own_counts, sum);
  co_return result;
}

}  // namespace kmer
