#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "select/geometry.hpp"
#include "select/superseded.hpp"

namespace odeon::io::detail {

/// What some of a rank's requests have in one window. It travels as one message.
struct fragment {
  /// The size of that message, near enough.
  [[nodiscard]] std::uint64_t cost(std::size_t element_size) const noexcept;

  std::uint64_t window = 0;
  /// From its first element to its last.
  interval reach;
  /// Those that several requests have count several times.
  std::uint64_t elements = 0;
  std::uint64_t runs = 0;
  std::uint64_t stripes = 0;
  /// Whether the program's elements are as the file's.
  bool is_verbatim = true;
  /// Its requests, as a range of the order that `fragmented_requests` keeps.
  std::size_t first = 0;
  std::size_t last = 0;
};

/// A rank's requests for one dataset, by window. Any thread may read it.
class fragmented_requests {
 public:
  /// The requests must outlive it.
  fragmented_requests(const request_list& requests, const layout& facts, const geometry& grid);

  [[nodiscard]] const geometry& grid() const noexcept { return grid_; }
  /// By window. One window has several, in program order, if its requests overlap much.
  [[nodiscard]] const std::vector<fragment>& fragments() const noexcept { return fragments_; }
  /// Sorted and apart: the whole chunks that they touch, or for a contiguous dataset their reach in
  /// each window.
  [[nodiscard]] const std::vector<interval>& touched() const noexcept { return touched_; }

  /// In program order.
  void walk(const fragment& part,
            const std::function<void(const request&, const stripe&)>& visit) const;

 private:
  /// With `first` as the index of the request.
  [[nodiscard]] std::vector<fragment> split(const layout& facts);

  const request_list& requests_;
  geometry grid_;
  superseded_elements superseded_{requests_, grid_};
  std::vector<std::size_t> order_;
  std::vector<fragment> fragments_;
  std::vector<interval> touched_;
};

/// The union of both, sorted and apart.
std::vector<interval> unite(std::vector<interval> some, const std::vector<interval>& more);

}  // namespace odeon::io::detail
