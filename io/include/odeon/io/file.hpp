#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "odeon/io/blob.hpp"
#include "odeon/io/detail/file/file_core.hpp"

namespace odeon::io {

/// An HDF5 file that a team has open. This is a handle: any thread or actor may copy or call it
/// while its runtime lives. The file stays open until `close`, or until the end of the job closes
/// it.
///
/// Its operations are collective: every rank calls the same ones in the same order, and each gets
/// the same outcome. They complete as any operation does: see `runtime`. A deadline or a stop ends
/// only this rank's wait. Once writing has failed or a rank is lost, all of them fail, and the file
/// keeps what was flushed.
///
/// Names are paths such as "/fields/u". Creating one also creates the groups above it.
class file {
 public:
  // A move copies too, so that no handle is ever null.
  file(const file&) noexcept = default;
  file& operator=(const file&) noexcept = default;

  /// Gives a `file`. Fails with `errc::already_exists` unless it may `overwrite`.
  template <class... Extra>
  static auto create(const team& ranks, const std::filesystem::path& path,
                     const file_options& options = {}, Extra&&... extra) {
    return begin_open(ranks, path, options, true, std::forward<Extra>(extra)...);
  }

  /// Gives a `file`, to read or to `append`. It first finishes a flush that a kill cut short.
  /// Fails with `errc::unavailable` while anybody has it open to write, and to `append` also while
  /// anybody reads it.
  template <class... Extra>
  static auto open(const team& ranks, const std::filesystem::path& path,
                   const file_options& options = {}, Extra&&... extra) {
    return begin_open(ranks, path, options, false, std::forward<Extra>(extra)...);
  }

  /// These two are not collective.
  [[nodiscard]] const std::filesystem::path& path() const noexcept { return core_.path(); }
  [[nodiscard]] file_statistics statistics() const { return core_.statistics(); }

  /// Gives a `blob<T>` of a new dataset.
  template <detail::number T, class... Extra>
  auto create_blob(std::string_view name, const extents& shape, const blob_options<T>& options = {},
                   Extra&&... extra) const {
    const detail::blob_spec spec{detail::element_of<T>, shape,
                                 options.extendible,    options.chunk,
                                 options.gzip,          detail::to_attribute(options.fill).bytes};
    const auto start = [&](auto done) { core_.create_blob(name, spec, typed(std::move(done))); };
    return begin<blob<T>>("create_blob", start, std::forward<Extra>(extra)...);
  }

  /// Gives a `blob<T>` of a dataset of any numeric type.
  template <detail::number T, class... Extra>
  auto open_blob(std::string_view name, Extra&&... extra) const {
    const auto start = [&](auto done) { core_.open_blob(name, typed(std::move(done))); };
    return begin<blob<T>>("open_blob", start, std::forward<Extra>(extra)...);
  }

  template <class... Extra>
  auto create_group(std::string_view name, Extra&&... extra) const {
    const auto start = [&](auto done) { core_.create_group(name, std::move(done)); };
    return begin<void>("create_group", start, std::forward<Extra>(extra)...);
  }

  /// Gives a `bool`.
  template <class... Extra>
  auto contains(std::string_view name, Extra&&... extra) const {
    const auto start = [&](auto done) { core_.contains(name, std::move(done)); };
    return begin<bool>("contains", start, std::forward<Extra>(extra)...);
  }

  /// Gives the sorted names in a group, as a `std::vector<std::string>`.
  template <class... Extra>
  auto list(std::string_view group, Extra&&... extra) const {
    const auto start = [&](auto done) { core_.list(group, std::move(done)); };
    return begin<std::vector<std::string>>("list", start, std::forward<Extra>(extra)...);
  }

  /// Gives a group or a dataset a number, a text or a contiguous range of numbers, in place of any
  /// that has the name.
  template <class T, class... Extra>
  auto set_attribute(std::string_view owner, std::string_view name, const T& value,
                     Extra&&... extra) const {
    const auto start = [&](auto done) {
      core_.set_attribute(owner, name, detail::to_attribute(value), std::move(done));
    };
    return begin<void>("set_attribute", start, std::forward<Extra>(extra)...);
  }

  /// `T` is a number, `std::string` or a `std::vector` of numbers.
  template <class T, class... Extra>
  auto attribute(std::string_view owner, std::string_view name, Extra&&... extra) const {
    const auto start = [&](auto done) {
      core_.attribute(
          owner, name, detail::to_attribute(T{}),
          detail::converting<detail::attribute_value>(std::move(done), &detail::from_attribute<T>));
    };
    return begin<T>("attribute", start, std::forward<Extra>(extra)...);
  }

  /// Starts the reads and writes that the ranks have asked for before this call, once those of the
  /// last `synchronize` have finished. Borrowed buffers are still in use when it completes.
  template <class... Extra>
  auto synchronize(Extra&&... extra) const {
    const auto start = [&](const auto& call, auto done) {
      core_.synchronize(nullptr, call, std::move(done));
    };
    return begin_round("synchronize", false, start, std::forward<Extra>(extra)...);
  }

  /// The same for that blob's dataset alone.
  template <class T, class... Extra>
  auto synchronize(blob<T> only, Extra&&... extra) const {
    const auto start = [&](const auto& call, auto done) {
      core_.synchronize(&only.core_, call, std::move(done));
    };
    return begin_round("synchronize", false, start, std::forward<Extra>(extra)...);
  }

  /// Synchronizes, waits for every read and write, and commits the file: all that it holds then
  /// survives a kill.
  template <class... Extra>
  auto flush(Extra&&... extra) const {
    const auto start = [&](const auto& call, auto done) {
      core_.flush(false, call, std::move(done));
    };
    return begin_round("flush", false, start, std::forward<Extra>(extra)...);
  }

  /// As `flush(odeon::io::durable)`, it survives a power cut too.
  template <class... Extra>
  auto flush(durable_t, Extra&&... extra) const {
    const auto start = [&](const auto& call, auto done) {
      core_.flush(true, call, std::move(done));
    };
    return begin_round("flush", false, start, std::forward<Extra>(extra)...);
  }

  /// Flushes, and lets go of the file even if that fails.
  template <class... Extra>
  auto close(Extra&&... extra) const {
    const auto start = [&](const auto& call, auto done) { core_.close(call, std::move(done)); };
    return begin_round("close", true, start, std::forward<Extra>(extra)...);
  }

 private:
  friend struct detail::file_access;

  explicit file(detail::file_core core) noexcept : core_{std::move(core)} {}

  template <class... Extra>
  static auto begin_open(const team& ranks, const std::filesystem::path& path,
                         const file_options& options, bool is_new, Extra&&... extra) {
    const auto start = [&](detail::completion<file> done) {
      const auto wrap = [](const detail::file_core& core) { return file{core}; };
      detail::file_core::open(ranks, path, options, is_new,
                              detail::converting<detail::file_core>(std::move(done), wrap));
    };
    return detail::begin_together<file>(detail::file_core::about(ranks, is_new ? "create" : "open"),
                                        start, std::forward<Extra>(extra)...);
  }

  template <class T, class F, class... Extra>
  auto begin(const char* name, const F& start, Extra&&... extra) const {
    return detail::begin_together<T>(core_.about(name), start, std::forward<Extra>(extra)...);
  }

  /// For a call that may use the program's memory, and so must know whether the program waits.
  template <class F, class... Extra>
  auto begin_round(const char* name, bool closes, const F& start, Extra&&... extra) const {
    const auto call = std::make_shared<detail::call_watch>(closes);
    const auto watched = [&](detail::completion<void> done) { start(call, std::move(done)); };
    const auto run = [&] { return begin<void>(name, watched, std::forward<Extra>(extra)...); };
    if constexpr (std::is_void_v<decltype(run())>) {
      run();
    } else {
      return detail::call_watch::follow(call, run());
    }
  }

  template <class T>
  static detail::completion<detail::blob_core> typed(detail::completion<blob<T>> done) {
    return detail::converting<detail::blob_core>(
        std::move(done), [](const detail::blob_core& core) { return blob<T>{core}; });
  }

  detail::file_core core_;
};

}  // namespace odeon::io
