#include "transfers/bulk_note.hpp"

#include "odeon/actors/detail/codec/codec.hpp"

namespace odeon::detail {

/// The least `max_message` holds it.
constexpr std::size_t longest_note_text = 400;

bulk_note bulk_note::read(std::uint64_t label, fabric::bytes body) {
  if (label > static_cast<std::uint64_t>(kind::turn_down))
    reader::reject("a note on a transfer is of an unknown kind");
  reader in{body};
  bulk_note note{.what = static_cast<kind>(label), .id = in.read_size()};
  if (note.what == kind::offer) note.label = in.read_size();
  if (note.what == kind::offer || note.what == kind::progress) note.bytes = in.read_size();
  if (note.what == kind::accept) in.read(&note.key, sizeof note.key);
  if (note.what >= kind::withdraw) {
    decode(in, note.code);
    if (in.remaining() > 2 * longest_note_text) reader::reject("a note on a transfer is too long");
    decode(in, note.text);
  }
  in.expect_end();
  return note;
}

void bulk_note::write(writer& out) const {
  out.write_size(id);
  if (what == kind::offer) out.write_size(label);
  if (what == kind::offer || what == kind::progress) out.write_size(bytes);
  if (what == kind::accept) out.write(&key, sizeof key);
  if (what >= kind::withdraw) {
    encode(out, code);
    encode(out, std::string_view{text}.substr(0, longest_note_text));
  }
}

}  // namespace odeon::detail
