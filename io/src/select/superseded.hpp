#pragma once

#include <map>

#include "select/geometry.hpp"

namespace odeon::io::detail {

/// The elements that the requests of a list have lost to later writes.
class superseded_elements {
 public:
  superseded_elements(const request_list& requests, const geometry& grid);

  /// As `geometry::walk` for the request with that index, without those elements.
  void walk(const geometry& grid, const request_list& requests, std::size_t index,
            const interval& within, const stripe_visitor& visit) const;

 private:
  struct loss {
    std::uint64_t begin;
    /// The requests before this index lose them.
    std::size_t requests;
  };

  void add_where_missing(interval rest, std::size_t requests);

  /// By their ends. No two overlap.
  std::map<std::uint64_t, loss> losses_;
};

}  // namespace odeon::io::detail
