#include "agent/names.hpp"

#include <algorithm>
#include <iterator>

#include "agent/consult.hpp"
#include "agent/joint_call.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "select/convert.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {
namespace {

/// HDF5 keeps an attribute's name in a message of less than 64 KiB.
constexpr std::size_t longest_name = 32 << 10;

void check_name(const std::string& name) {
  if (name.empty() || name.find('\0') != std::string::npos)
    throw error{errc::invalid_argument, "a name is not empty, and holds no zero byte"};
  if (name.size() > longest_name) throw error{errc::too_large, "a name has at most 32 KiB"};
}

std::string describe(const blob_spec& spec) {
  double fill = 0;
  copy_runs({reinterpret_cast<const std::byte*>(spec.fill.data()), {spec.type}, 1},
            {reinterpret_cast<std::byte*>(&fill), {element::f64}, 1}, 1, 1);
  std::string text = fmt::format("{}, shape {}", name_of(spec.type), to_string(spec.shape));
  if (spec.extendible) text += ", extendible";
  if (!spec.chunk.empty()) text += ", chunk " + to_string(spec.chunk);
  if (spec.gzip != 0) text += fmt::format(", gzip {}", spec.gzip);
  if (fill != 0) text += fmt::format(", fill {}", fill);
  return text;
}

std::string kind_of(const attribute_value& value) {
  if (!value.type) return "text";
  return fmt::format("{}{}", value.is_list ? "list of " : "", name_of(*value.type));
}

}  // namespace

template <class T, class F>
task<T> name_table::run(const request& asked, const F& work) {
  joint_call own{asked.call};
  const joint_call all = co_await agree(here_, own);
  if (all.trouble) throw all.trouble.as_error();
  try {
    std::ranges::for_each(asked.names, check_name);
    if (asked.is_change && !here_.state->who().is_writable)
      throw error{errc::misuse, "the file was opened to read, and not to append"};
    T answer = co_await consult<T>(here_, work);
    here_.has_unflushed_changes |= asked.is_change;
    co_return answer;
  } catch (const error& cause) {
    throw error{cause.code(), fmt::format("{}: {}", asked.subject, cause.what())};
  }
}

task<blob_core> name_table::blob_of(const std::string& name, const layout& facts) {
  // Looking only after the table has doubled costs each dataset a constant time.
  constexpr std::size_t least_worth_a_look = 64;
  const blob_core made{here_.state, here_.state->add(name, facts)};
  if (here_.state->dataset_count() >= 2 * datasets_in_use_ + least_worth_a_look)
    co_await forget_unused();
  co_return made;
}

task<> name_table::forget_unused() {
  using ids = std::vector<std::uint32_t>;
  const auto in_both = [](const ids& one, const ids& other) {
    ids both;
    std::ranges::set_intersection(one, other, std::back_inserter(both));
    return both;
  };
  const ids own = here_.state->unused();
  const ids unused = co_await here_.talk.allreduce(own, in_both);
  here_.state->forget(unused);
  datasets_in_use_ = here_.state->dataset_count();
  const auto work = [unused](metadata_owner& metadata) {
    metadata.contents().forget(unused);
    return true;
  };
  co_await consult<bool>(here_, work);
}

task<blob_core> name_table::create_blob(const std::string& name, const blob_spec& spec) {
  const request asked{fmt::format("create_blob({}, {})", fabric::in_quotes(name), describe(spec)),
                      fmt::format("dataset {}", fabric::in_quotes(name)),
                      {name},
                      true};
  const auto work = [name, spec, limits = here_.limits](metadata_owner& metadata) {
    return metadata.contents().create_dataset(name, design_of(spec, limits));
  };
  const layout made = co_await run<layout>(asked, work);
  co_return co_await blob_of(name, made);
}

task<blob_core> name_table::open_blob(const std::string& name) {
  const request asked{fmt::format("open_blob({})", fabric::in_quotes(name)),
                      fmt::format("dataset {}", fabric::in_quotes(name)),
                      {name}};
  const auto work = [name](metadata_owner& metadata) {
    return metadata.contents().open_dataset(name);
  };
  const layout found = co_await run<layout>(asked, work);
  co_return co_await blob_of(name, found);
}

task<> name_table::create_group(const std::string& name) {
  const request asked{fmt::format("create_group({})", fabric::in_quotes(name)),
                      fmt::format("group {}", fabric::in_quotes(name)),
                      {name},
                      true};
  const auto work = [name](metadata_owner& metadata) {
    metadata.contents().create_group(name);
    return true;
  };
  co_await run<bool>(asked, work);
}

task<bool> name_table::contains(const std::string& name) {
  const request asked{
      fmt::format("contains({})", fabric::in_quotes(name)), fabric::in_quotes(name), {name}};
  const auto work = [name](metadata_owner& metadata) { return metadata.contents().contains(name); };
  co_return co_await run<bool>(asked, work);
}

task<std::vector<std::string>> name_table::list(const std::string& group) {
  const request asked{fmt::format("list({})", fabric::in_quotes(group)),
                      fmt::format("group {}", fabric::in_quotes(group)),
                      {group}};
  const auto work = [group](metadata_owner& metadata) { return metadata.contents().list(group); };
  co_return co_await run<std::vector<std::string>>(asked, work);
}

task<> name_table::set_attribute(const std::string& owner, const std::string& name,
                                 const attribute_value& value) {
  const request asked{
      fmt::format("set_attribute({}, {}, {} with the checksum {:08x})", fabric::in_quotes(owner),
                  fabric::in_quotes(name), kind_of(value),
                  crc_of(std::as_bytes(std::span{value.bytes}))),
      fmt::format("attribute {} of {}", fabric::in_quotes(name), fabric::in_quotes(owner)),
      {owner, name},
      true};
  const auto work = [owner, name, value](metadata_owner& metadata) {
    metadata.contents().set_attribute(owner, name, value);
    return true;
  };
  co_await run<bool>(asked, work);
}

task<attribute_value> name_table::attribute(const std::string& owner, const std::string& name,
                                            const attribute_value& kind) {
  const request asked{
      fmt::format("attribute({}, {}) as {}", fabric::in_quotes(owner), fabric::in_quotes(name),
                  kind_of(kind)),
      fmt::format("attribute {} of {}", fabric::in_quotes(name), fabric::in_quotes(owner)),
      {owner, name}};
  const auto work = [owner, name, kind](metadata_owner& metadata) {
    return metadata.contents().attribute(owner, name, kind);
  };
  co_return co_await run<attribute_value>(asked, work);
}

}  // namespace odeon::io::detail
