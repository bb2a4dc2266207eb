#pragma once

#include <array>
#include <caf/detail/dynamic_message_data.hpp>
#include <caf/mailbox_element.hpp>
#include <cstddef>
#include <memory>
#include <vector>

#include "caf/mailbox.hpp"
#include "odeon/actors/detail/caf/type_registry.hpp"
#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

/// An actor message from a peer, which holds its link's credit. A small one is a single allocation.
class arrived_message : public caf::mailbox_element,
                        public caf::type_erased_tuple,
                        public recycled {
 public:
  // NOLINTNEXTLINE(*-member-init): `read_elements` fills what it uses.
  arrived_message(peer_link& from, std::uint64_t cost) : from_{from}, cost_{cost} {}
  arrived_message(const arrived_message&) = delete;
  arrived_message& operator=(const arrived_message&) = delete;
  ~arrived_message() override {
    for (std::size_t index = 0; index < near_count_; ++index) std::destroy_at(near_[index]);
    arrived_message::settle();
  }

  /// Reads what `encode_elements` wrote.
  void read_elements(reader& in) {
    const wire_end::level nested{in};
    const std::size_t count = in.read_count();
    for (std::size_t index = 0, used = 0; index < count; ++index) {
      const element_codec& codec = read_element_type(in);
      arrived_value* value = nullptr;
      if (far_.empty() && index < near_.size() && codec.alignment == alignof(void*) &&
          codec.size <= room_.size() - used) [[likely]] {
        value = near_[near_count_++] = codec.make(&room_[std::exchange(used, used + codec.size)]);
      } else {
        value = add_far(codec);
      }
      codec.decode(in, value->get_mutable());
      token_ = caf::add_to_type_token(token_, value->type().first);
    }
  }

  /// It had no handler, or one that threw. Returns whether its sender is told.
  virtual bool return_to_sender(const error& /*cause*/) { return false; }

  [[nodiscard]] bool holds_link_credit() const noexcept { return cost_ != 0; }
  /// Gives the credit back now.
  virtual void settle() {
    if (cost_ != 0) from_.flow.release(std::exchange(cost_, 0));
  }

  caf::type_erased_tuple& content() override { return *this; }
  [[nodiscard]] const caf::type_erased_tuple& content() const override { return *this; }
  caf::message move_content_to_message() override { return to_message(&arrived_value::move_out); }
  [[nodiscard]] caf::message copy_content_to_message() const override {
    return to_message(&arrived_value::copy);
  }

  [[nodiscard]] std::size_t size() const noexcept override { return near_count_ + far_.size(); }
  [[nodiscard]] std::uint32_t type_token() const noexcept override { return token_; }
  void* get_mutable(std::size_t index) override { return at(index).get_mutable(); }
  [[nodiscard]] const void* get(std::size_t index) const noexcept override {
    return at(index).get();
  }
  [[nodiscard]] caf::rtti_pair type(std::size_t index) const noexcept override {
    return at(index).type();
  }
  [[nodiscard]] std::string stringify(std::size_t index) const override {
    return at(index).stringify();
  }
  [[nodiscard]] caf::type_erased_value_ptr copy(std::size_t index) const override {
    return at(index).copy();
  }
  caf::error load(std::size_t index, caf::deserializer& in) override { return at(index).load(in); }
  caf::error save(std::size_t index, caf::serializer& out) const override {
    return at(index).save(out);
  }
  using type_erased_tuple::load;
  using type_erased_tuple::save;

 protected:
  [[nodiscard]] peer_link& from() const noexcept { return from_; }

 private:
  [[nodiscard]] arrived_value& at(std::size_t index) const noexcept {
    return index < near_count_ ? *near_[index] : *far_[index - near_count_];
  }
  [[gnu::noinline]] arrived_value* add_far(const element_codec& codec) {
    std::unique_ptr<arrived_value> made{codec.make(nullptr)};
    return far_.emplace_back(std::move(made)).get();
  }

  template <class Take>
  caf::message to_message(Take take) const {
    auto data = caf::make_counted<caf::detail::dynamic_message_data>();
    for (std::size_t index = 0; index < size(); ++index) data->append((at(index).*take)());
    return caf::message{caf::detail::message_data::cow_ptr{std::move(data)}};
  }

  peer_link& from_;
  std::uint64_t cost_;
  std::uint32_t token_ = caf::make_type_token<>();
  /// The first elements lie in `room_`, and the others have blocks of their own.
  std::uint32_t near_count_ = 0;
  std::array<arrived_value*, 4> near_;
  alignas(void*) std::array<std::byte, 96> room_;
  std::vector<std::unique_ptr<arrived_value>> far_;
};
static_assert(sizeof(arrived_message) <= direct_record_overhead);

/// One whose sender may want to know whether a handler took it. CAF does not say so. But it reads
/// the types of each message that it does not drop, and only a handler that matches asks for the
/// values.
class watched_message : public arrived_message {
 public:
  using arrived_message::arrived_message;

  /// It is about to enter a mailbox. If it is destroyed there unseen, its sender is told.
  void expect_handler() noexcept { is_unseen_ = is_expected_ = true; }
  void expect_handler_again() const noexcept { is_unseen_ = is_expected_; }

  [[nodiscard]] std::uint32_t type_token() const noexcept final {
    is_unseen_ = false;
    return arrived_message::type_token();
  }
  void* get_mutable(std::size_t index) final {
    was_taken_ = true;
    return arrived_message::get_mutable(index);
  }
  [[nodiscard]] const void* get(std::size_t index) const noexcept final {
    was_taken_ = true;
    return arrived_message::get(index);
  }
  caf::message move_content_to_message() final {
    was_taken_ = true;
    return arrived_message::move_content_to_message();
  }

 protected:
  /// For the destructor of a final class.
  void return_if_unseen() {
    if (is_unseen_) return_to_sender({errc::actor_error, "its actor has ended without taking it"});
  }

  mutable bool was_taken_ = false;

 private:
  bool is_expected_ = false;
  mutable bool is_unseen_ = false;
};

/// Null for a message from this rank.
inline arrived_message* as_arrived(caf::mailbox_element* message) noexcept {
  // The usual kind needs no search of the bases.
  if (message != nullptr && &typeid(*message) == &typeid(arrived_message)) [[likely]]
    return static_cast<arrived_message*>(message);
  return dynamic_cast<arrived_message*>(message);
}

/// For any message that has been looked at and not taken. That look then does not count.
inline void expect_handler_again(const caf::mailbox_element& message) {
  if (const auto* watched = dynamic_cast<const watched_message*>(&message))
    watched->expect_handler_again();
}

/// Whether a message that holds a link's credit waits for the actor, which must not be running.
inline bool holds_credit(caf::scheduled_actor& actor) {
  return any_in_mailbox(actor, [](const caf::mailbox_element& message) {
    const auto* const arrived = dynamic_cast<const arrived_message*>(&message);
    return arrived != nullptr && arrived->holds_link_credit();
  });
}

}  // namespace odeon::detail
