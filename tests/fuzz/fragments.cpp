// The messages that carry a window's elements between the ranks of a file.

#include <cstdlib>
#include <cstring>

#include "fuzz/target.hpp"
#include "select/message_header.hpp"
#include "select/packing.hpp"

namespace odeon::fuzz {
namespace {

namespace files = io::detail;

constexpr files::interval claimed{1010, 1200};
constexpr std::uint64_t window_start = 1000;

/// As an aggregator does, into a window that has no byte to spare.
void take_letter(const blob& agent_message) {
  const std::size_t size =
      files::head_of(agent_message).kind == files::message_kind::fragment ? 4 : 0;
  blob window((claimed.end - claimed.begin) * 4);
  const auto put = [&](const files::stripe& runs, const std::byte* elements) {
    for (std::uint64_t run = 0; run < runs.count; ++run) {
      const std::uint64_t first = runs.offset + run * runs.stride;
      if (first < claimed.begin || first + runs.length > claimed.end) std::abort();
      std::memcpy(&window[(first - claimed.begin) * 4], elements + run * runs.length * size,
                  runs.length * size);
    }
  };
  files::unpack(bytes{agent_message}.subspan(sizeof(files::message_header)), window_start, claimed,
                size, put);
}

}  // namespace

bool play(std::span<step> steps) {
  try {
    for (step& each : steps) take_letter(each.rest());
    return true;
  } catch (const error& cause) {
    if (cause.code() != errc::malformed) std::abort();
    return false;
  }
}

std::vector<script> seeds() {
  const files::packed_stripe runs{.offset = 10, .length = 2, .count = 3, .stride = 50};
  const files::packed_stripe last{.offset = 199, .length = 1, .count = 1, .stride = 1};
  return {script{}.add(files::message_header{files::message_kind::fragment}, runs, blob(24), last,
                       blob(4)),
          script{}.add(files::message_header{files::message_kind::read_request}, runs, last)};
}

}  // namespace odeon::fuzz
