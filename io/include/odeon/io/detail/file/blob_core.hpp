#pragma once

#include <cstddef>
#include <memory>
#include <ranges>
#include <string>
#include <utility>

#include "odeon/io/borrow.hpp"
#include "odeon/io/detail/file/operations.hpp"
#include "odeon/io/detail/select/element.hpp"
#include "odeon/io/extents.hpp"
#include "odeon/io/ticket.hpp"

namespace odeon::io::detail {

class file_state;
class selection;
struct dataset;

enum class verb : std::uint8_t { write, write_same, write_now, read, read_now };

/// The program's side of a read or a write.
struct operand {
  /// Only a read changes them.
  const void* elements;
  std::size_t size;
  element type;
  /// Whether they stay until the operation has completed.
  bool is_lent;
  /// Whatever keeps them, if they were given away.
  std::shared_ptr<const void> owner{};
};

template <class T, class Data>
operand source_of(Data&& data) {
  if constexpr (std::same_as<std::remove_cvref_t<Data>, borrowed<T>>) {
    return {data.elements.data(), data.elements.size(), element_of<T>, true};
  } else {
    static_assert(std::is_convertible_v<Data&, std::span<const T>>,
                  "a blob<T> writes a contiguous range of T, or odeon::borrow of one");
    if constexpr (std::ranges::borrowed_range<Data> || std::ranges::view<Data> ||
                  std::is_const_v<Data>) {
      return {std::ranges::data(data), std::ranges::size(data), element_of<T>, false};
    } else {
      auto taken = std::make_shared<const Data>(std::forward<Data>(data));
      return {std::ranges::data(*taken), std::ranges::size(*taken), element_of<T>, true, taken};
    }
  }
}

/// A blob without its type. Any thread may call it.
class blob_core {
 public:
  blob_core(std::shared_ptr<file_state> file, std::shared_ptr<dataset> whole);

  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] extents shape() const;
  [[nodiscard]] blob_core region(const extents& start, const extents& count, bool leads) const;
  [[nodiscard]] bool leads() const noexcept { return leads_; }

  /// Not for the verbs that happen now.
  ticket queue(verb what, const slab& where, operand&& data) const;
  /// The same for the commonest write, at less cost.
  ticket queue_box(const extents& start, const extents& count, operand&& data) const;
  void start(verb what, const slab& where, operand&& data, completion<void> done) const;
  [[nodiscard]] operation_info about(verb what) const noexcept;

 private:
  friend class file_core;

  std::shared_ptr<landing> submit(verb what, const slab& where, const operand& data) const;
  std::shared_ptr<landing> submit_alone(verb what, const selection& chosen,
                                        const operand& data) const;
  void read_aside(verb what, const slab& where, const operand& into, completion<void> done) const;

  std::shared_ptr<file_state> file_;
  std::shared_ptr<dataset> dataset_;
  extents origin_;
  /// The most that the region can hold along each axis.
  extents limit_;
  /// Whether this rank's copy of a `write_same` is the one that is written.
  bool leads_;
};

}  // namespace odeon::io::detail
