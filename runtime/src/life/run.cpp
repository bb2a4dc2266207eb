#include "odeon/runtime/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "life/rank.hpp"
#include "placement/memory_limit.hpp"
#include "placement/placement.hpp"
#include "rpc/function_table.hpp"
#include "start/bootstrap.hpp"
#include "start/process.hpp"

namespace odeon {
namespace detail {
namespace {

template <class T>
T random_bits() {
  T value{};
  qos::fill_random(std::as_writable_bytes(std::span{&value, 1}));
  return value;
}

std::unique_ptr<fabric::endpoint> open_endpoint(const config& settings, const job_shape& shape) {
  const bool one_host = shape.local_size == shape.size;
  fabric::endpoint_options options;
  options.transports = {"self", settings.transport == "auto" ? "shm" : settings.transport};
  if (settings.transport == "auto" && !one_host) options.transports.emplace_back("ofi:tcp");
  // Only providers over IP have a loopback interface.
  const bool loopback = settings.interface.empty() && one_host && settings.transport == "ofi:tcp";
  options.interface = loopback ? "lo" : settings.interface;
  // A frame is a message, or a batch of small ones, with their headers.
  options.max_message = settings.max_message + 4 * qos::full_batch_size;
  return fabric::endpoint::open(options).value();
}

/// Swaps addresses with every rank. The job's key is rank 0's.
std::shared_ptr<const roster> meet(bootstrap& line, fabric::bytes address) {
  using card = std::tuple<std::string, std::uint64_t, qos::job_key, std::vector<std::byte>>;
  const std::string identity = fmt::format("{}-{:x}", binary_identity(), function_table_hash());
  fabric::buffer mine;
  writer out{mine, qos::max_record_size};
  encode(out, card{identity,
                   random_bits<std::uint64_t>(),
                   random_bits<qos::job_key>(),
                   {address.begin(), address.end()}});

  const auto job = std::make_shared<roster>();
  job->members.reserve(static_cast<std::size_t>(line.shape().size));
  std::string first_identity;
  for (const std::vector<std::byte>& theirs : line.allgather(mine.view()).value()) {
    reader in{theirs};
    auto [binary, incarnation, key, where] = decode<card>(in);
    if (job->members.empty()) std::tie(first_identity, job->key) = std::tie(binary, key);
    if (binary != first_identity)
      throw error{errc::refused,
                  fmt::format("ranks 0 and {} run different binaries: every rank must run the "
                              "same build",
                              job->members.size())};
    job->members.push_back({incarnation, std::move(where)});
  }
  return job;
}

}  // namespace

/// One rank on real threads.
class process {
 public:
  /// `program_threads` are those that were there before Odeon or its libraries started any.
  process(bootstrap& line, std::vector<std::string> args, std::vector<int> program_threads)
      : line_{line}, program_threads_{std::move(program_threads)} {
    check_registered_elements().value();
    config settings = config::from_environment().value();
    const job_shape shape = line.shape();
    const topology machine = read_topology().value();
    if (settings.scheduler == "auto") settings.scheduler = "floating";
    if (settings.global_memory == 0)
      settings.global_memory = memory_limit_bytes() / static_cast<std::size_t>(shape.local_size);
    placement_ = place(machine, shape, settings);
    settings.workers = static_cast<int>(placement_.worker_cpus.size());
    endpoint_ = open_endpoint(settings, shape);
    const std::shared_ptr<const roster> job = meet(line, endpoint_->address());
    rank_ = std::make_unique<rank>(
        surroundings{.settings = settings,
                     .rank = shape.rank,
                     .size = shape.size,
                     .incarnation = job->members[static_cast<std::size_t>(shape.rank)].incarnation,
                     .seed = random_bits<std::uint64_t>(),
                     .oversubscribed = placement_.oversubscribed,
                     .args = std::move(args),
                     .time = &clock_,
                     .endpoint = endpoint_.get(),
                     .localise = localiser(machine, placement_.cpus),
                     .fail = [this](const error& cause) { fail(cause); },
                     .outside_threads = [this] { return has_outside_threads(); },
                     .on_leaving = [this] { usher_ = std::jthread{[this] { see_out(); }}; },
                     .on_finished = [this](int status) { status_.set_value(status); }},
        job);
  }

  int run(const application& app) {
    std::vector<std::jthread> workers;
    try {
      for (int index = 1; index < rank_->outside().settings.workers; ++index)
        workers.emplace_back([this, index] { work(index); });
    } catch (...) {
      fail(to_error(std::current_exception()));
    }
    std::erase(program_threads_, gettid());
    std::ranges::set_difference(thread_ids(), program_threads_, std::back_inserter(own_threads_));
    rank_->launch(app);
    work(0);
    workers.clear();
    usher_.join();
    return finished_.get();
  }

 private:
  void fail(const error& cause) const noexcept { line_.abort(1, cause.what()); }

  void work(int index) noexcept {
    try {
      bind_this_thread(placement_.worker_cpus[static_cast<std::size_t>(index)]).value();
      rank_->host().work(index);
    } catch (...) {
      fail(to_error(std::current_exception()));
    }
  }

  [[nodiscard]] bool has_outside_threads() const {
    return !std::ranges::includes(own_threads_, thread_ids());
  }

  /// The last thread. It notices an actor that never gives its worker back, and it waits for the
  /// other ranks while the workers go on serving them.
  void see_out() noexcept {
    constexpr duration slack = std::chrono::milliseconds{500};
    if (finished_.wait_for(rank_->outside().settings.exit_grace + slack) ==
        std::future_status::timeout)
      fail(rank_->overstay());
    if (const auto all = line_.allgather({}); !all) fail(all.error());
    rank_->host().stop();
  }

  bootstrap& line_;
  std::vector<int> program_threads_;
  std::vector<int> own_threads_;
  real_clock clock_;
  placement placement_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::promise<int> status_;
  std::future<int> finished_ = status_.get_future();
  std::unique_ptr<rank> rank_;
  std::jthread usher_;
};

}  // namespace detail

int run(int argc, char** argv, const application& app) {
  std::unique_ptr<detail::bootstrap> line;
  try {
    std::vector<int> threads = detail::thread_ids();
    line = detail::open_bootstrap().value();
    const int status =
        detail::process{*line, {argv + std::min(argc, 1), argv + argc}, std::move(threads)}.run(
            app);
    line->finish();
    return status;
  } catch (const std::exception& failure) {
    if (line) line->abort(1, failure.what());
    fmt::print(stderr, "odeon: {}\n", failure.what());
    return 1;
  }
}

}  // namespace odeon
