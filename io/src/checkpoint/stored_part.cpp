#include "checkpoint/stored_part.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <climits>
#include <numeric>
#include <utility>

#include "checkpoint/stored_fields.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {
namespace {

/// A row of the table is a value's offset, size and checksum.
constexpr std::size_t columns = 3;
constexpr int first_format_with_fields = 2;
using numbers = std::vector<std::uint64_t>;

std::string group_of(const checkpoint_part& part) {
  return "/parts/" + part.name;
}

std::string kind_of(const checkpoint_part& part) {
  if (part.container) return part.container->kind;
  return part.array ? "array" : "dist";
}

numbers shape_of(const runtime& rt, const checkpoint_part& part) {
  const array_shape shape = part.array ? part.array->shape() : array_shape{rt.size()};
  return {static_cast<std::uint64_t>(shape.x), static_cast<std::uint64_t>(shape.y),
          static_cast<std::uint64_t>(shape.z)};
}

/// With the number, a row that is zeroed or in another's place does not fit.
std::uint64_t checksum_of(std::int64_t number, std::span<const std::uint8_t> value) noexcept {
  return crc_of(std::as_bytes(value), crc_of(std::as_bytes(std::span{&number, 1})));
}

/// Calls `use(first_place, count)` for each run of numbers that follow each other.
void for_each_run(const std::vector<std::int64_t>& sorted, const auto& use) {
  for (std::size_t first = 0, end = 1; first < sorted.size(); first = end++) {
    while (end < sorted.size() && sorted[end] == sorted[end - 1] + 1) ++end;
    use(first, end - first);
  }
}

task<bool> is_uniform(runtime& rt, const std::vector<std::uint8_t>& value) {
  const std::vector<std::uint8_t> first = co_await rt.world().broadcast(value, 0);
  co_return co_await rt.world().allreduce(first == value, std::logical_and<>{});
}

task<> await_reads(runtime& rt, const file& in, std::vector<ticket> reads) {
  co_await in.synchronize();
  result<> status;
  for (const ticket& each : reads) {
    const result<> read = co_await each.result();
    if (status) status = read;
  }
  co_await agree_on(rt, status);
}

/// Gives the numbers of the rows to read: on other ranks than before, every `dist` takes the first,
/// and the ranks share out a container's.
task<std::vector<std::int64_t>> check_group(runtime& rt, const file& in,
                                            const checkpoint_part& part, const pieces& own,
                                            int format) {
  const std::string group = group_of(part);
  const bool is_there = co_await in.contains(group);
  if (!is_there) throw error{errc::refused, "it has nothing with the name " + part.name};
  const std::string kind = co_await read_label(in, group, "kind");
  const std::string type = co_await read_label(in, group, "type");
  if (kind != kind_of(part) || type != part.type)
    throw error{errc::refused,
                fmt::format("its {} is the {} of {}, and this program's the {} of {}", part.name,
                            fabric::in_quotes(kind), fabric::in_quotes(type),
                            fabric::in_quotes(kind_of(part)), fabric::in_quotes(part.type))};
  if (format >= first_format_with_fields) {
    const std::string fields = co_await read_label(in, group, "fields");
    if (const std::optional<std::string> difference = first_difference(fields, part.fields))
      throw error{errc::refused, fmt::format("its {} has {}", part.name, *difference)};
  }
  const numbers shape = co_await in.attribute<numbers>(group, "shape");
  if (shape == shape_of(rt, part)) co_return own.numbers;
  if (part.array || shape.empty())
    throw error{errc::refused,
                fmt::format("its {} has {} elements, and this program's {}", part.name,
                            fmt::join(shape, " by "), fmt::join(shape_of(rt, part), " by "))};
  if (part.container) {
    const blob<std::uint64_t> table = co_await in.open_blob<std::uint64_t>(group + "/table");
    if (table.shape()[0] != shape[0] || shape[0] > INT_MAX)
      throw error{errc::io_failure,
                  "it is damaged: the table of " + part.name + " has another size"};
    std::vector<std::int64_t> rows;
    for (std::int64_t row = rt.rank(); std::cmp_less(row, shape[0]); row += rt.size())
      rows.push_back(row);
    co_return rows;
  }
  const int uniform = co_await in.attribute<int>(group, "uniform");
  if (uniform == 0)
    throw error{errc::refused,
                fmt::format("its {} differs between its {} ranks, and this job has {}", part.name,
                            shape[0], rt.size())};
  co_return std::vector<std::int64_t>(1, 0);
}

}  // namespace

future<> write_label(const file& out, const std::string& owner, const char* name,
                     const std::string& text) {
  return out.set_attribute(owner, name, std::vector<std::uint8_t>{text.begin(), text.end()});
}

future<std::string> read_label(const file& in, const std::string& owner, const char* name) {
  using bytes = std::vector<std::uint8_t>;
  return in.attribute<bytes>(owner, name).then([](const bytes& text) {
    return std::string{text.begin(), text.end()};
  });
}

task<> write_part(runtime& rt, file out, const checkpoint_part& part, pieces own) {
  std::uint64_t size = 0;
  for (const std::vector<std::uint8_t>& each : own.values) size += each.size();
  const numbers sizes = co_await rt.world().allgather(size);
  const std::uint64_t start = std::reduce(sizes.begin(), sizes.begin() + rt.rank());
  const std::uint64_t total = std::reduce(sizes.begin(), sizes.end());

  const std::string group = group_of(part);
  const numbers shape = shape_of(rt, part);
  const std::string kind = kind_of(part);
  const extents table_shape{shape[0] * shape[1] * shape[2], columns};
  const blob<std::uint64_t> table =
      co_await out.create_blob<std::uint64_t>(group + "/table", table_shape);
  const blob<std::uint8_t> bytes = co_await out.create_blob<std::uint8_t>(group + "/bytes", total);
  co_await write_label(out, group, "kind", kind);
  co_await write_label(out, group, "type", part.type);
  const std::string fields = text_of_fields(part.fields);
  co_await write_label(out, group, "fields", fields);
  co_await out.set_attribute(group, "shape", shape);
  if (!part.array && !part.container) {
    const bool uniform = co_await is_uniform(rt, own.values[0]);
    co_await out.set_attribute(group, "uniform", uniform ? 1 : 0);
  }

  numbers rows;
  rows.reserve(columns * own.values.size());
  std::vector<std::uint8_t> joined;
  joined.reserve(size);
  for (std::size_t place = 0; place < own.values.size(); ++place) {
    const std::vector<std::uint8_t> value = std::move(own.values[place]);
    rows.push_back(start + joined.size());
    rows.push_back(value.size());
    rows.push_back(checksum_of(own.numbers[place], value));
    joined.insert(joined.end(), value.begin(), value.end());
  }
  for_each_run(own.numbers, [&](std::size_t first, std::size_t count) {
    table.write({own.numbers[first], 0}, {count, columns},
                std::span{rows}.subspan(first * columns, count * columns));
  });
  if (size != 0) bytes.write(start, size, std::move(joined));
  co_await out.synchronize();
}

task<pieces> read_part(runtime& rt, file in, const checkpoint_part& part, int format) {
  pieces own = own_pieces(rt, part);
  const std::vector<std::int64_t> wanted = co_await check_group(rt, in, part, own, format);
  if (part.container) own.numbers = wanted;
  const std::string group = group_of(part);
  const blob<std::uint64_t> table = co_await in.open_blob<std::uint64_t>(group + "/table");
  const blob<std::uint8_t> bytes = co_await in.open_blob<std::uint8_t>(group + "/bytes");
  const auto damaged = [&](std::size_t place, const char* how) {
    return error{errc::io_failure, fmt::format("it is damaged: {} of {} {}",
                                               name_of_piece(part, wanted[place]), part.name, how)};
  };

  numbers rows(columns * wanted.size());
  std::vector<ticket> reads;
  for_each_run(wanted, [&](std::size_t first, std::size_t count) {
    reads.push_back(table.read({wanted[first], 0}, {count, columns},
                               std::span{rows}.subspan(first * columns, count * columns)));
  });
  co_await await_reads(rt, in, std::exchange(reads, {}));

  own.values.resize(wanted.size());
  const auto check_rows = [&] {
    // Values do not overlap, so a damaged table cannot ask for more memory than the file has bytes.
    const std::uint64_t total = bytes.shape()[0];
    std::uint64_t left = total;
    for (std::size_t place = 0; place < wanted.size(); ++place) {
      const std::uint64_t size = rows[place * columns + 1];
      if (size > left || rows[place * columns] > total - size)
        throw damaged(place, "lies outside the file");
      left -= size;
    }
  };
  co_await agree_on(rt, odeon::detail::attempt<void>(check_rows));
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    std::vector<std::uint8_t>& value = own.values[place];
    value.resize(rows[place * columns + 1]);
    if (!value.empty())
      reads.push_back(bytes.read(rows[place * columns], value.size(), std::span{value}));
  }
  co_await await_reads(rt, in, std::move(reads));

  const auto check_values = [&] {
    for (std::size_t place = 0; place < wanted.size(); ++place)
      if (checksum_of(wanted[place], own.values[place]) != rows[place * columns + 2])
        throw damaged(place, "has the wrong checksum");
    try_pieces(part, own);
  };
  co_await agree_on(rt, odeon::detail::attempt<void>(check_values));
  co_return own;
}

}  // namespace odeon::io::detail
