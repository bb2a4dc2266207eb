// The messages that carry a window's elements between the ranks of a file.

#include <cstdlib>
#include <cstring>

#include "fuzz/target.hpp"
#include "select/message_header.hpp"
#include "select/packing.hpp"
#include "site/forwarder.hpp"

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

constexpr int team_size = 300;
constexpr int own_rank = 16;

/// As an aggregator does, whose channel has checked the sender.
void forward(files::forwarder& between, files::arrival&& message) {
  if (message.head().sender >= team_size) detail::reader::reject("another sender");
  if (message.head().kind == files::message_kind::credit) return between.on_credit(message);
  static_cast<void>(between.on_piece(message));
}

}  // namespace

bool play(std::span<step> steps) {
  fabric::buffer_pool pool;
  files::forwarder between{{own_rank, team_size, 32 << 10},
                           pool,
                           std::make_shared<files::memory_meter>(),
                           [](files::departure&& next) {
                             if (next.to < 0 || next.to >= team_size) std::abort();
                           }};
  between.send(own_rank + 17, blob(2000));
  try {
    for (step& each : steps) {
      const blob message = each.rest();
      if (files::head_of(message).kind < files::message_kind::piece) {
        take_letter(message);
      } else {
        forward(between, files::arrival{pool.copy(message)});
      }
    }
    return true;
  } catch (const error& cause) {
    if (cause.code() != errc::malformed) std::abort();
    return false;
  }
}

std::vector<script> seeds() {
  const files::packed_stripe runs{.offset = 10, .length = 2, .count = 3, .stride = 50};
  const files::packed_stripe last{.offset = 199, .length = 1, .count = 1, .stride = 1};
  const files::message_header piece{files::message_kind::piece};
  const files::message_header credit{.kind = files::message_kind::credit, .sender = own_rank + 16};
  return {script{}
              .add(piece, files::piece_header{0, own_rank + 1, 9}, blob(9))
              .add(piece, files::piece_header{0, own_rank, 30}, blob(20))
              .add(piece, files::piece_header{0, own_rank, 30}, blob(10))
              .add(credit, files::hop_credit{16, 512}),
          script{}.add(files::message_header{files::message_kind::fragment}, runs, blob(24), last,
                       blob(4)),
          script{}.add(files::message_header{files::message_kind::read_request}, runs, last)};
}

}  // namespace odeon::fuzz
