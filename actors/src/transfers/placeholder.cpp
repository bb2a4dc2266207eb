#include "transfers/placeholder.hpp"

namespace odeon::detail {

placeholder placeholder::read(fabric::bytes body, std::size_t most_bytes) {
  reader in{body};
  placeholder made{.frame_size = in.read_size()};
  if (made.frame_size > most_bytes)
    reader::reject("a frame's transfer has a size that no frame has");
  made.which = static_cast<lane>(in.read_byte());
  made.first_id = in.read_size();
  for (std::size_t left = in.read_count(); left != 0; --left) {
    attached_part& part = made.attached.emplace_back();
    part.place = in.read_size();
    in.read(&part.container_tag, sizeof part.container_tag);
    part.size = in.read_size();
    if (part.size < smallest_attachment || part.size > made.frame_size)
      reader::reject("an attachment has a size that none has");
    made.frame_size -= part.size;
  }
  if (!made.is_frame_apart()) {
    if (made.attached.empty() || made.frame_size < sizeof(qos::frame_header))
      reader::reject("a frame's transfer has a size that no frame has");
    made.frame = in.take(made.frame_size);
  }
  in.expect_end();
  return made;
}

void placeholder::write(writer& out) const {
  out.write_size(total_size());
  out.write_byte(static_cast<std::uint8_t>(which));
  out.write_size(first_id);
  out.write_size(attached.size());
  for (const attached_part& part : attached) {
    out.write_size(part.place);
    out.write(&part.container_tag, sizeof part.container_tag);
    out.write_size(part.size);
  }
  out.write(frame.data(), frame.size());
}

std::size_t placeholder::total_size() const noexcept {
  std::size_t sum = frame_size;
  for (const attached_part& part : attached) sum += part.size;
  return sum;
}

}  // namespace odeon::detail
