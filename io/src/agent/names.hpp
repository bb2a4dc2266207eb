#pragma once

#include <string>
#include <vector>

#include "odeon/io/detail/file/file_core.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

/// The collective operations on a file's groups, datasets and attributes: see `file`. Their
/// arguments outlive them.
class name_table {
 public:
  explicit name_table(site& here) noexcept : here_{here} {}

  task<blob_core> create_blob(const std::string& name, const blob_spec& spec);
  task<blob_core> open_blob(const std::string& name);
  task<> create_group(const std::string& name);
  task<bool> contains(const std::string& name);
  task<std::vector<std::string>> list(const std::string& group);
  task<> set_attribute(const std::string& owner, const std::string& name,
                       const attribute_value& value);
  task<attribute_value> attribute(const std::string& owner, const std::string& name,
                                  const attribute_value& kind);

 private:
  struct request {
    std::string call;
    /// What an error is about.
    std::string subject;
    std::vector<std::string> names;
    bool is_change = false;
  };

  template <class T, class F>
  task<T> run(const request& asked, const F& work);
  task<blob_core> blob_of(const std::string& name, const layout& facts);
  /// Forgets the datasets that no rank refers to any more.
  task<> forget_unused();

  site& here_;
  /// How many datasets were in use when that was last done. It is the same on every rank.
  std::size_t datasets_in_use_ = 0;
};

}  // namespace odeon::io::detail
