#include "move/relay.hpp"

#include "move/places.hpp"
#include "odeon/actors/detail/codec/wire.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

interval bytes_in_file(const interval& elements, const place& within, const layout& facts) {
  return {address_of(elements.begin, within, facts), address_of(elements.end, within, facts)};
}

}  // namespace

metadata_request request_to_write(window& source) {
  const layout& facts = source.part->facts;
  metadata_request wanted{metadata_request::kind::write_bytes, facts.id, facts.shape};
  std::string& data = wanted.chunks.emplace_back().bytes;
  for_each_piece(source.part->places, source.range, [&](const interval& piece, const place* at) {
    for (interval run = source.next_run(piece); run.begin < run.end;
         run = source.next_run({run.end, piece.end})) {
      if (at == nullptr) throw error{errc::malformed, "a rank writes where the file has no room"};
      wanted.wanted.push_back(bytes_in_file(run, *at, facts));
      const std::span<const std::byte> bytes = source.bytes_of(run);
      data.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
  });
  return wanted;
}

metadata_request request_to_read(const window& target) {
  const layout& facts = target.part->facts;
  metadata_request wanted{metadata_request::kind::read_bytes, facts.id, facts.shape};
  for_each_piece(target.part->places, target.range, [&](const interval& piece, const place* at) {
    if (at != nullptr) wanted.wanted.push_back(bytes_in_file(piece, *at, facts));
  });
  return wanted;
}

void take_relayed(const std::vector<parcel>& answer, window& target) {
  if (answer.size() != 1) odeon::detail::reader::reject("the metadata owner sends no bytes");
  odeon::detail::reader in{std::as_bytes(std::span{answer.front().bytes})};
  for_each_piece(target.part->places, target.range, [&](const interval& piece, const place* at) {
    const std::span<std::byte> into = target.bytes_of(piece);
    at != nullptr ? in.read(into.data(), into.size()) : fill_with(into, target.part->facts.fill);
  });
  in.expect_end();
}

}  // namespace odeon::io::detail
