#include "caf/mailbox.hpp"

#include <caf/type_erased_tuple.hpp>

namespace odeon::detail {
namespace {

/// A stray response, which the actor drops when it gets that far in its mailbox.
class mailbox_marker final : public caf::mailbox_element {
 public:
  explicit mailbox_marker(callback reached) : reached_{std::move(reached)} { mid = marker_id(); }
  ~mailbox_marker() override { reached_(); }

  caf::type_erased_tuple& content() override { return nothing_; }
  [[nodiscard]] const caf::type_erased_tuple& content() const override { return nothing_; }
  caf::message move_content_to_message() override { return {}; }
  [[nodiscard]] caf::message copy_content_to_message() const override { return {}; }

 private:
  callback reached_;
  caf::empty_type_erased_tuple nothing_;
};

}  // namespace

void mark_mailbox(caf::abstract_actor& actor, callback reached) {
  actor.enqueue(caf::mailbox_element_ptr{new mailbox_marker{std::move(reached)}}, nullptr);
}

}  // namespace odeon::detail
