// Inputs for the tests of odeon-kmer.

#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace kmer::test {

std::string random_text(std::mt19937_64& random, std::size_t size,
                        std::string_view alphabet = "ACGT");

/// One gzip member.
std::string gzip(std::string contents);

struct bad_input {
  std::string name;
  std::string contents;
  std::string complaint;  ///< A part of the error that it must get.
};

/// A file for each way in which contents can be wrong. Most begin well, so that counting has begun.
std::vector<bad_input> bad_inputs();

}  // namespace kmer::test
