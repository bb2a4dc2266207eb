#include "odeon/qos/detail/engine/recorder.hpp"

namespace odeon::detail {

happening::happening(activity kind, std::string_view title) noexcept
    : start{real_clock{}.now()}, end{start}, what{kind} {
  name_size = static_cast<std::uint8_t>(title.copy(letters.data(), letters.size()));
}

void recorded::cut() noexcept {
  open_->end = real_clock{}.now();
  to_->note(*open_);
  open_->start = open_->end;
}

}  // namespace odeon::detail
