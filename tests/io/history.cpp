#include "io/history.hpp"

#include "io/description.hpp"

namespace odeon::test {
namespace {

constexpr std::uint64_t row_length = 1200;

double value_at(std::uint64_t row, std::uint64_t column) {
  return static_cast<double>(row * 10'000 + column + 1);
}

/// Every rank has columns all along the row.
void write_row(const runtime& rt, const io::blob<double>& to, std::uint64_t row, int step) {
  std::vector<double> own;
  for (auto at = static_cast<std::uint64_t>(rt.rank()); at < row_length;
       at += static_cast<std::uint64_t>(rt.size()))
    own.push_back(value_at(static_cast<std::uint64_t>(step - 1), at));
  to.write({.start = {row, rt.rank()}, .count = {1, own.size()}, .stride = {1, rt.size()}}, own);
}

/// Chunks have three rows, so most steps add to chunks that were flushed before.
task<io::blob<double>> growing(const io::file& file, const char* name, int gzip, int step) {
  if (step > 1) co_return co_await file.open_blob<double>(name);
  const io::blob_options<double> options{.extendible = true, .chunk = {3, 400}, .gzip = gzip};
  co_return co_await file.create_blob<double>(name, {0, row_length}, options);
}

task<> take_step(runtime& rt, const io::file& file, int step) {
  const auto row = static_cast<std::uint64_t>(step - 1);
  // HDF5 keeps so large an attribute among the elements, and would give its old room to them.
  const std::vector<int> large(17'000, step);
  if (step >= 3) co_await file.set_attribute("/", "large", large);
  const io::blob<double> plain = co_await growing(file, "/plain", 0, step);
  write_row(rt, plain, row, step);
  const io::blob<double> packed = co_await growing(file, "/packed", 1, step);
  write_row(rt, packed, row, step);
  const std::string name = fmt::format("/step{}/row", step);
  const io::blob<double> own = co_await file.create_blob<double>(name, {1, row_length});
  write_row(rt, own, 0, step);
  co_await file.set_attribute("/", "steps", step);
}

io::file_options options_for(io::storage* storage) {
  return {.append = true, .aggregators = 2, .window = 4096, .storage = storage};
}

}  // namespace

task<> write_history(runtime& rt, history wanted) {
  io::file_options options = options_for(wanted.storage);
  options.stay_durable = wanted.is_durable;
  io::file file = co_await io::file::create(rt.world(), wanted.path, options);
  for (int step = 0; step <= history_steps; ++step) {
    if (step != 0) co_await take_step(rt, file, step);
    if (wanted.is_durable) {
      co_await file.flush(io::durable);
    } else if (step != 0) {
      co_await file.flush();
    }
    if (wanted.on_flushed) wanted.on_flushed(step);
    if (step != 2) continue;
    co_await file.close();
    file = co_await io::file::open(rt.world(), wanted.path, options);
  }
  co_await file.close();
}

task<> finish_history(runtime& rt, std::string path) {
  io::file_options options = options_for(nullptr);
  options.stay_durable = false;
  const io::file file = co_await io::file::open(rt.world(), path, options);
  int step = 0;
  if (co_await file.contains("/plain")) step = co_await file.attribute<int>("/", "steps");
  while (step < history_steps) co_await take_step(rt, file, ++step);
  co_await file.close();
}

std::string describe_history(int step) {
  if (step == 0) return "";
  std::vector<std::string> entries{fmt::format("/@steps={}", step)};
  if (step >= 3)
    entries.push_back(dataset_entry("/@large", {17'000}, std::vector<double>(17'000, step)));
  std::vector<double> all;
  for (std::uint64_t row = 0; std::cmp_less(row, step); ++row) {
    std::vector<double> one(row_length);
    for (std::uint64_t at = 0; at < row_length; ++at) one[at] = value_at(row, at);
    entries.push_back(dataset_entry(fmt::format("/step{}/row", row + 1), {1, row_length}, one));
    all.insert(all.end(), one.begin(), one.end());
  }
  for (const char* name : {"/plain", "/packed"})
    entries.push_back(dataset_entry(name, {step, row_length}, all));
  return description(entries);
}

}  // namespace odeon::test
