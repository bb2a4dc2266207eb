#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "file/batch.hpp"
#include "select/fragments.hpp"
#include "select/message_header.hpp"

namespace odeon::io::detail {

/// One dataset's part in a stage.
struct share {
  std::string name;
  /// With the shape that numbers the stage's elements.
  layout facts;
  std::shared_ptr<const batch> owner;
  fragmented_requests requests;
  /// Sorted.
  std::vector<place> places{};
  /// Whether a chunk that has no place is still unwritten when the stage gets to it.
  bool knows_unwritten = false;
};

/// What a rank tells an aggregator of one fragment.
struct claim {
  std::uint32_t share = 0;
  std::uint64_t fragment = 0;
  std::uint64_t window = 0;
  interval reach;
  std::uint64_t elements = 0;
  std::uint64_t stripes = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, claim& it) {
  return visit(it.share, it.fragment, it.window, it.reach, it.elements, it.stripes);
}

struct contribution : claim {
  /// As a rank of the file's team.
  int member;
};

/// A window that this rank reads or writes.
struct duty {
  const share* part;
  interval reach;
  /// In the order in which they take effect.
  std::span<const contribution> contributions;
};

/// One rank's plan for moving some datasets' elements in one direction. Once it is made, any thread
/// may read it.
struct stage {
  enum class kind : std::uint8_t { same, writes, reads };

  /// Throws `errc::malformed` for one that this rank does not have.
  [[nodiscard]] std::pair<const share&, const fragment&> find(const message_header& head) const {
    if (head.share >= shares.size() ||
        head.fragment >= shares[head.share].requests.fragments().size())
      odeon::detail::reader::reject("a rank names an unknown fragment");
    return {shares[head.share], shares[head.share].requests.fragments()[head.fragment]};
  }

  kind what = kind::writes;
  /// If it is, other ranks may write beside its elements meanwhile.
  bool is_alone = false;
  /// The same on every rank.
  std::deque<share> shares{};
  std::vector<contribution> contributions{};
  std::vector<duty> duties{};
  /// Of this rank's fragments, by other ranks.
  std::size_t asks_expected = 0;
};

}  // namespace odeon::io::detail
