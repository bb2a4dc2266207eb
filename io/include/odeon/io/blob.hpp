#pragma once

#include <span>
#include <string>
#include <utility>

#include "odeon/io/detail/file/blob_core.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon::io {

/// A dataset, or a region of one, as elements of the type `T`. If the file has another type, they
/// are converted. This is a handle: any thread or actor may copy or call it, on its own.
///
/// `write`, `write_same` and `read` return at once, and take effect in the next `synchronize`. They
/// give a `ticket`, or with extra arguments complete as any operation does: see `runtime`. One with
/// a bad argument does nothing, and fails that `synchronize` on every rank.
///
/// A write copies a range, takes a container that is an rvalue, and uses `odeon::borrow(range)` in
/// place. It extends a dataset that can grow.
template <detail::number T>
class blob {
 public:
  /// Blobs come from `file::create_blob`, `file::open_blob` and `region`.
  explicit blob(const detail::blob_core& core) noexcept : core_{core} {}
  // A move copies too, so that no handle is ever null.
  blob(const blob&) noexcept = default;
  blob& operator=(const blob&) noexcept = default;

  /// The dataset's.
  [[nodiscard]] const std::string& name() const noexcept { return core_.name(); }
  /// As of the last `synchronize`, or of this rank's last `write_now` or `read_now`.
  [[nodiscard]] extents shape() const { return core_.shape(); }

  /// A part of this blob, with positions that count from `start`. A count of `unlimited` takes
  /// the rest. Along an axis that can grow, it may pass the shape. Throws if it does not fit.
  [[nodiscard]] blob region(const extents& start, const extents& count) const {
    return blob{core_.region(start, count, core_.leads())};
  }
  /// The same for some of the file's ranks, which then are the ones that call its `write_same`.
  [[nodiscard]] blob region(const extents& start, const extents& count, const team& users) const {
    return blob{core_.region(start, count, users.rank() == 0)};
  }

  /// Completes when the data is in the file. Only `file::flush` makes it survive a kill.
  template <class Data, class... Extra>
  auto write(const slab& where, Data&& data, Extra&&... extra) const {
    return later(verb::write, where, source(std::forward<Data>(data)),
                 std::forward<Extra>(extra)...);
  }
  template <class... Extra>
  auto write(const extents& start, const extents& count, Extra&&... extra) const {
    if constexpr (sizeof...(Extra) == 1) {
      return core_.queue_box(start, count, source(std::forward<Extra>(extra)...));
    } else {
      return write(slab{start, count}, std::forward<Extra>(extra)...);
    }
  }

  /// For a write that all of the blob's ranks make alike. One of them writes it.
  template <class Data, class... Extra>
  auto write_same(const slab& where, Data&& data, Extra&&... extra) const {
    return later(verb::write_same, where, source(std::forward<Data>(data)),
                 std::forward<Extra>(extra)...);
  }
  template <class... Extra>
  auto write_same(const extents& start, const extents& count, Extra&&... extra) const {
    return write_same(slab{start, count}, std::forward<Extra>(extra)...);
  }

  /// Sees all the writes of its `synchronize`. `into` is in use until it completes.
  template <class... Extra>
  auto read(const slab& where, std::span<T> into, Extra&&... extra) const {
    return later(verb::read, where, target(into), std::forward<Extra>(extra)...);
  }
  template <class... Extra>
  auto read(const extents& start, const extents& count, Extra&&... extra) const {
    return read(slab{start, count}, std::forward<Extra>(extra)...);
  }

  /// Needs no `synchronize`, and keeps its place among this rank's writes.
  template <class Data, class... Extra>
  auto write_now(const slab& where, Data&& data, Extra&&... extra) const {
    return begin(verb::write_now, where, source(std::forward<Data>(data)),
                 std::forward<Extra>(extra)...);
  }
  template <class... Extra>
  auto write_now(const extents& start, const extents& count, Extra&&... extra) const {
    return write_now(slab{start, count}, std::forward<Extra>(extra)...);
  }

  /// Needs no `synchronize`, and does not see the writes that wait for one.
  template <class... Extra>
  auto read_now(const slab& where, std::span<T> into, Extra&&... extra) const {
    return begin(verb::read_now, where, target(into), std::forward<Extra>(extra)...);
  }
  template <class... Extra>
  auto read_now(const extents& start, const extents& count, Extra&&... extra) const {
    return read_now(slab{start, count}, std::forward<Extra>(extra)...);
  }

 private:
  friend class file;

  using verb = detail::verb;

  template <class Data>
  static detail::operand source(Data&& data) {
    return detail::source_of<T>(std::forward<Data>(data));
  }
  static detail::operand target(std::span<T> into) noexcept {
    return {into.data(), into.size(), detail::element_of<T>, true};
  }

  template <class... Extra>
  auto begin(verb what, const slab& where, detail::operand&& data, Extra&&... extra) const {
    const auto start = [&](detail::completion<void> done) {
      core_.start(what, where, std::move(data), std::move(done));
    };
    return detail::begin_alone<void>(core_.about(what), start, std::forward<Extra>(extra)...);
  }

  template <class... Extra>
  auto later(verb what, const slab& where, detail::operand&& data, Extra&&... extra) const {
    if constexpr (sizeof...(Extra) == 0) {
      return core_.queue(what, where, std::move(data));
    } else {
      return begin(what, where, std::move(data), std::forward<Extra>(extra)...);
    }
  }

  detail::blob_core core_;
};

}  // namespace odeon::io
