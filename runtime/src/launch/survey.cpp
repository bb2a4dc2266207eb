#include "launch/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "launch/placement/affinity.hpp"
#include "launch/this_process.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {
namespace {

/// The fields of a rank's answer.
namespace survey_field {
enum : std::size_t { binary, transport, trace, kernel, container, cpus, incarnation, key, count };
}

std::string random_text(std::size_t size) {
  std::string text(size, '\0');
  qos::fill_random(std::as_writable_bytes(std::span{text}));
  return text;
}

template <class T>
T from_text(const std::string& text) {
  T value{};
  if (text.size() != sizeof value) throw error{errc::malformed, "a rank's secret has a wrong size"};
  std::memcpy(&value, text.data(), sizeof value);
  return value;
}

/// A bit for each CPU, since every rank hears every other's.
std::string to_mask(const std::vector<int>& cpus) {
  std::string mask(cpus.empty() ? 0 : static_cast<std::size_t>(cpus.back() / 8) + 1, '\0');
  for (const int cpu : cpus) {
    char& bits = mask[static_cast<std::size_t>(cpu / 8)];
    bits = static_cast<char>(bits | 1 << cpu % 8);
  }
  return mask;
}

std::vector<int> from_mask(const std::string& mask) {
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < 8 * mask.size(); ++cpu)
    if ((mask[cpu / 8] >> cpu % 8 & 1) != 0) cpus.push_back(static_cast<int>(cpu));
  return cpus;
}

void compare(const meeting::fields& first, const meeting::fields& theirs, int rank) {
  if (theirs[survey_field::binary] != first[survey_field::binary])
    throw error{errc::refused, fmt::format("ranks 0 and {} run different binaries: every rank must "
                                           "run the same build",
                                           rank)};
  for (const auto& [at, name] :
       {std::pair{survey_field::transport, "transport"}, std::pair{survey_field::trace, "trace"}})
    if (theirs[at] != first[at])
      throw error{errc::invalid_argument,
                  fmt::format("the setting {} is {} on rank 0, but {} on rank {}", name,
                              fabric::in_quotes(first[at]), fabric::in_quotes(theirs[at]), rank)};
}

}  // namespace

survey take_survey(meeting& ranks, std::string_view binary, const config& settings) {
  const std::vector<meeting::fields> answers = ranks.share(survey_field::count, [&] {
    return meeting::fields{std::string{binary},
                           settings.transport,
                           settings.trace,
                           kernel_identity(),
                           container_identity(),
                           to_mask(allowed_cpus().value()),
                           random_text(sizeof roster::member::incarnation),
                           random_text(ranks.rank() == 0 ? sizeof roster::key : 0)};
  });
  const meeting::fields& mine = answers[static_cast<std::size_t>(ranks.rank())];

  survey found;
  found.shape = {.rank = ranks.rank(), .size = ranks.size()};
  std::unordered_map<std::string, std::uint64_t> hosts;
  for (int rank = 0; const meeting::fields& theirs : answers) {
    compare(answers.front(), theirs, rank);
    const auto host =
        hosts.try_emplace(theirs[survey_field::kernel] + theirs[survey_field::container], rank);
    found.job.members.push_back(
        {from_text<std::uint64_t>(theirs[survey_field::incarnation]), {}, host.first->second});
    if (theirs[survey_field::kernel] == mine[survey_field::kernel]) {
      if (rank == ranks.rank()) found.shape.local_rank = static_cast<int>(found.local_ranks.size());
      found.local_ranks.push_back(rank);
      found.shape.local_cpus.push_back(from_mask(theirs[survey_field::cpus]));
    }
    ++rank;
  }
  found.shape.local_size = static_cast<int>(found.local_ranks.size());
  found.job.key = from_text<qos::job_key>(answers.front()[survey_field::key]);
  found.one_host = hosts.size() == 1;
  return found;
}

}  // namespace odeon::detail
