#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/io/detail/file/blob_core.hpp"
#include "odeon/io/detail/file/call_watch.hpp"
#include "odeon/io/detail/hdf5/attribute_value.hpp"
#include "odeon/io/options.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon::io::detail {

struct file_access;

/// `blob_options` without their type.
struct blob_spec {
  element type;
  extents shape;
  bool extendible;
  extents chunk;
  int gzip;
  /// The bytes of one element.
  std::string fill;
};

/// A file without the kinds of completion. Any thread may call it.
class file_core {
 public:
  explicit file_core(std::shared_ptr<file_state> state) noexcept : state_{std::move(state)} {}

  static void open(const team& ranks, const std::filesystem::path& path,
                   const file_options& options, bool is_new, completion<file_core> done);
  static operation_info about(const team& ranks, const char* name) noexcept;

  [[nodiscard]] operation_info about(const char* name) const noexcept;
  [[nodiscard]] const std::filesystem::path& path() const noexcept;
  [[nodiscard]] file_statistics statistics() const;
  [[nodiscard]] file_state& state() const noexcept { return *state_; }

  void create_blob(std::string_view name, const blob_spec& spec, completion<blob_core> done) const;
  void open_blob(std::string_view name, completion<blob_core> done) const;
  void create_group(std::string_view name, completion<void> done) const;
  void contains(std::string_view name, completion<bool> done) const;
  void list(std::string_view group, completion<std::vector<std::string>> done) const;
  void set_attribute(std::string_view owner, std::string_view name, const attribute_value& value,
                     completion<void> done) const;
  void attribute(std::string_view owner, std::string_view name, const attribute_value& kind,
                 completion<attribute_value> done) const;

  using watch = std::shared_ptr<call_watch>;
  /// Null is every dataset.
  void synchronize(const blob_core* only, const watch& call, completion<void> done) const;
  void flush(bool is_durable, const watch& call, completion<void> done) const;
  void close(const watch& call, completion<void> done) const;

 private:
  std::shared_ptr<file_state> state_;
};

}  // namespace odeon::io::detail
