#include "io/patterns.hpp"

#include <map>
#include <numeric>
#include <random>

#include "io/description.hpp"

namespace odeon::test {
namespace {

using numbers = std::vector<std::uint64_t>;

struct design {
  std::string name;
  /// Picks the type that it is stored as.
  std::size_t type;
  numbers shape;
  /// Writes to one that is extendible reach this far along the first axis.
  std::uint64_t longest;
  bool extendible;
  numbers chunk;
  int gzip;
  double fill;
};

enum class kind : std::uint8_t { same, copied, borrowed, taken, read };

struct request {
  kind what;
  int rank;
  std::size_t dataset;
  io::slab where;
  /// What is written, or what a read must leave.
  std::vector<double> memory;
};

enum class ending : std::uint8_t { synchronize, one_by_one, flush, reopen };

struct turn {
  std::vector<request> requests;
  ending end;
};

/// Calls `visit(index in the dataset, index in memory)`.
template <class F>
void for_each_element(const io::slab& where, const numbers& shape, F visit) {
  std::uint64_t total = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    total *= where.count[axis] * where.block[axis];
  for (std::uint64_t number = 0; number < total; ++number) {
    std::uint64_t in_file = 0;
    std::uint64_t in_memory = 0;
    std::uint64_t pitch = 1;
    std::uint64_t rest = number;
    for (std::size_t axis = shape.size(); axis-- > 0; pitch *= shape[axis]) {
      const std::uint64_t block = where.block[axis];
      const std::uint64_t at = rest % (where.count[axis] * block);
      rest /= where.count[axis] * block;
      in_file += pitch * (where.start[axis] + at / block * where.stride[axis] + at % block);
      in_memory += at * where.memory[axis];
    }
    visit(in_file, in_memory);
  }
}

/// Draws a pattern, and plays it serially as it goes.
class pattern {
 public:
  pattern(int ranks, std::uint64_t seed) : random_{seed}, ranks_{ranks} {
    options = {.stay_durable = false,
               .aggregators = static_cast<int>(below(4)),
               .window = std::size_t{256} << below(9),
               .alignment = std::size_t{8} << below(6)};
    for (std::uint64_t left = 1 + below(3); left > 0; --left) add_dataset();
    shapes = shapes_at_first();
    for (std::uint64_t left = 1 + below(4); left > 0; --left) add_turn();
  }

  io::file_options options;
  std::vector<design> datasets;
  std::vector<turn> turns;
  /// After the last turn.
  std::vector<numbers> shapes;
  std::vector<std::vector<double>> elements;

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  [[nodiscard]] std::vector<numbers> shapes_at_first() const {
    std::vector<numbers> all;
    all.reserve(datasets.size());
    for (const design& each : datasets) all.push_back(each.shape);
    return all;
  }

  void add_dataset() {
    constexpr std::array<std::uint64_t, 4> longest{20'000, 150, 30, 12};
    design next{};
    next.name = fmt::format("/{}d{}", below(2) == 0 ? "" : "in/groups/", datasets.size());
    next.type = below(4);
    next.shape.resize(1 + below(4));
    for (std::uint64_t& length : next.shape) length = 1 + below(longest[next.shape.size() - 1]);
    if (below(2) == 0)
      for (const std::uint64_t length : next.shape)
        next.chunk.push_back(1 + length / 8 + below(length));
    next.longest = next.shape[0];
    next.extendible = below(3) == 0;
    if (next.extendible) next.shape[0] = below(2) * below(next.longest);
    next.gzip = below(4) == 0 ? 1 : 0;
    next.fill = below(2) == 0 ? 0 : 101;
    elements.emplace_back(volume(next.shape), next.fill);
    datasets.push_back(next);
  }

  static std::uint64_t volume(const numbers& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{});
  }

  request draw(kind what, int rank, std::size_t dataset, const numbers& within) {
    request next{what, rank, dataset, {{within}, {within}, {within}, {within}, {within}}, {}};
    std::uint64_t step = below(4) == 0 ? 2 : 1;
    for (std::size_t axis = within.size(); axis-- > 0;) {
      const bool is_whole = below(3) == 0;
      const std::uint64_t start = is_whole ? 0 : below(within[axis]);
      const std::uint64_t room = within[axis] - start;
      const std::uint64_t block = is_whole ? room : 1 + below(1 + below(room));
      const std::uint64_t stride = block + below(2) * below(5);
      next.where.start[axis] = start;
      next.where.block[axis] = block;
      next.where.stride[axis] = stride;
      next.where.count[axis] = 1 + below(1 + (room - block) / stride);
      next.where.memory[axis] = step;
      step = step * next.where.count[axis] * block + (below(4) == 0 ? 3 : 0);
    }
    next.memory.resize(step);
    // They fit every type, and are neither fill value.
    for (double& each : next.memory) each = static_cast<double>(1 + below(100));
    return next;
  }

  void add_write(turn& to, kind what, int rank) {
    const std::size_t dataset = below(datasets.size());
    numbers within = datasets[dataset].shape;
    within[0] = datasets[dataset].longest;
    request next = draw(what, rank, dataset, within);
    // Some go on row by row, which gives writes that can be merged.
    for (std::uint64_t left = below(4) == 0 ? 5 : 1; left > 0 && reach(next) <= within[0]; --left) {
      apply(next);
      to.requests.push_back(next);
      next.where.start[0] = reach(next) + static_cast<unsigned>(rank % 2);
    }
  }

  static std::uint64_t reach(const request& write) {
    const io::slab& where = write.where;
    return where.start[0] + (where.count[0] - 1) * where.stride[0] + where.block[0];
  }

  void apply(const request& write) {
    numbers& shape = shapes[write.dataset];
    shape[0] = std::max(shape[0], reach(write));
    std::vector<double>& all = elements[write.dataset];
    all.resize(volume(shape), datasets[write.dataset].fill);
    for_each_element(write.where, shape,
                     [&](auto there, auto here) { all.at(there) = write.memory.at(here); });
  }

  void add_turn() {
    turn& next = turns.emplace_back(turn{{}, static_cast<ending>(below(4))});
    for (int rank = 0; rank < ranks_ && below(2) == 0; ++rank) add_write(next, kind::copied, rank);
    const std::size_t early = next.requests.size();
    for (std::uint64_t left = below(3); left > 0; --left) add_write(next, kind::same, 0);
    // The reference applies them as they are drawn, so their ranks must not fall.
    const int first = early == 0 ? 0 : next.requests[early - 1].rank;
    for (int rank = first; rank < ranks_; ++rank)
      for (std::uint64_t left = below(4); left > 0; --left)
        add_write(next, static_cast<kind>(1 + below(3)), rank);
    for (int rank = 0; rank < ranks_; ++rank) {
      const std::size_t dataset = below(datasets.size());
      if (below(2) == 0 || elements[dataset].empty()) continue;
      request read = draw(kind::read, rank, dataset, shapes[dataset]);
      std::ranges::fill(read.memory, -1);
      for_each_element(read.where, shapes[dataset], [&](auto there, auto here) {
        read.memory.at(here) = elements[dataset].at(there);
      });
      next.requests.push_back(read);
    }
  }

  std::mt19937_64 random_;
  int ranks_;
};

template <class T>
task<> create_as(const io::file& file, const design& wanted) {
  const io::blob_options<T> options{wanted.extendible, io::extents{wanted.chunk}, wanted.gzip,
                                    static_cast<T>(wanted.fill)};
  co_await file.create_blob<T>(wanted.name, io::extents{wanted.shape}, options);
}

task<std::vector<io::blob<double>>> open_all(const io::file& file, const pattern& drawn) {
  std::vector<io::blob<double>> blobs;
  for (const design& each : drawn.datasets) {
    const io::blob<double> next = co_await file.open_blob<double>(each.name);
    blobs.push_back(next);
  }
  co_return blobs;
}

/// Gives the tickets, and in `reads` the memory of each read beside what it must hold.
std::vector<io::ticket> submit(int rank, const turn& next,
                               const std::vector<io::blob<double>>& blobs,
                               std::map<const request*, std::vector<double>>& reads) {
  std::vector<io::ticket> tickets;
  for (const request& each : next.requests) {
    const io::blob<double>& to = blobs[each.dataset];
    if (each.what == kind::same) tickets.push_back(to.write_same(each.where, each.memory));
    if (each.rank != rank) continue;
    if (each.what == kind::copied) tickets.push_back(to.write(each.where, each.memory));
    if (each.what == kind::borrowed) tickets.push_back(to.write(each.where, borrow(each.memory)));
    if (each.what == kind::taken) tickets.push_back(to.write(each.where, std::vector{each.memory}));
    if (each.what == kind::read) {
      reads[&each].assign(each.memory.size(), -1);
      tickets.push_back(to.read(each.where, reads[&each]));
    }
  }
  return tickets;
}

}  // namespace

task<> play_pattern(runtime& rt, std::string path, std::uint64_t seed, io::storage* where) {
  pattern drawn{rt.size(), seed};
  drawn.options.storage = where;
  io::file file = co_await io::file::create(rt.world(), path, drawn.options);
  constexpr std::array creators{create_as<double>, create_as<double>, create_as<float>,
                                create_as<std::int8_t>};
  for (const design& each : drawn.datasets) co_await creators[each.type](file, each);
  std::vector<io::blob<double>> blobs = co_await open_all(file, drawn);

  std::map<const request*, std::vector<double>> reads;
  std::vector<io::ticket> tickets;
  for (const turn& next : drawn.turns) {
    std::ranges::copy(submit(rt.rank(), next, blobs, reads), std::back_inserter(tickets));
    if (next.end == ending::synchronize) co_await file.synchronize();
    if (next.end == ending::one_by_one)
      for (const io::blob<double>& each : blobs) co_await file.synchronize(each);
    if (next.end == ending::flush) co_await file.flush();
    if (next.end == ending::reopen) {
      co_await file.close();
      io::file_options appending = drawn.options;
      appending.append = true;
      file = co_await io::file::open(rt.world(), path, appending);
      blobs = co_await open_all(file, drawn);
    }
  }
  co_await file.close();
  for (const io::ticket& each : tickets) co_await each;

  for (const auto& [wanted, found] : reads)
    if (found != wanted->memory)
      throw std::runtime_error{fmt::format("seed {}: a read of {} differs from the reference", seed,
                                           blobs[wanted->dataset].name())};
  for (std::size_t at = 0; at < blobs.size(); ++at)
    if (blobs[at].shape() != io::extents{drawn.shapes[at]})
      throw std::runtime_error{
          fmt::format("seed {}: {} has another shape", seed, blobs[at].name())};
}

std::string describe_pattern(int ranks, std::uint64_t seed) {
  const pattern drawn{ranks, seed};
  std::vector<std::string> entries;
  entries.reserve(drawn.datasets.size());
  for (std::size_t at = 0; at < drawn.datasets.size(); ++at)
    entries.push_back(
        dataset_entry(drawn.datasets[at].name, io::extents{drawn.shapes[at]}, drawn.elements[at]));
  return description(entries);
}

}  // namespace odeon::test
