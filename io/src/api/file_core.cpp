#include "odeon/io/detail/file/file_core.hpp"

#include "agent/agent.hpp"
#include "file/file_state.hpp"

namespace odeon::io::detail {

void file_core::open(const team& ranks, const std::filesystem::path& path,
                     const file_options& options, bool is_new, completion<file_core> done) {
  agent::launch(ranks, {path, options, is_new}, std::move(done));
}

operation_info file_core::about(const team& ranks, const char* name) noexcept {
  return {&odeon::detail::io_support{ranks}.host().engine(), name};
}

operation_info file_core::about(const char* name) const noexcept {
  return {state_->who().engine, name};
}

const std::filesystem::path& file_core::path() const noexcept {
  return state_->who().path;
}

file_statistics file_core::statistics() const {
  return state_->statistics();
}

void file_core::create_blob(std::string_view name, const blob_spec& spec,
                            completion<blob_core> done) const {
  state_->post("create_blob", std::move(done), [name = std::string{name}, spec](agent& self) {
    return self.names().create_blob(name, spec);
  });
}

void file_core::open_blob(std::string_view name, completion<blob_core> done) const {
  state_->post("open_blob", std::move(done),
               [name = std::string{name}](agent& self) { return self.names().open_blob(name); });
}

void file_core::create_group(std::string_view name, completion<void> done) const {
  state_->post("create_group", std::move(done),
               [name = std::string{name}](agent& self) { return self.names().create_group(name); });
}

void file_core::contains(std::string_view name, completion<bool> done) const {
  state_->post("contains", std::move(done),
               [name = std::string{name}](agent& self) { return self.names().contains(name); });
}

void file_core::list(std::string_view group, completion<std::vector<std::string>> done) const {
  state_->post("list", std::move(done),
               [group = std::string{group}](agent& self) { return self.names().list(group); });
}

void file_core::set_attribute(std::string_view owner, std::string_view name,
                              const attribute_value& value, completion<void> done) const {
  state_->post("set_attribute", std::move(done),
               [owner = std::string{owner}, name = std::string{name}, value](agent& self) {
                 return self.names().set_attribute(owner, name, value);
               });
}

void file_core::attribute(std::string_view owner, std::string_view name,
                          const attribute_value& kind, completion<attribute_value> done) const {
  state_->post("attribute", std::move(done),
               [owner = std::string{owner}, name = std::string{name}, kind](agent& self) {
                 return self.names().attribute(owner, name, kind);
               });
}

void file_core::synchronize(const blob_core* only, const watch& call, completion<void> done) const {
  std::shared_ptr<const dataset> target = only != nullptr ? only->dataset_ : nullptr;
  if (only != nullptr && only->file_ != state_) {
    const error cause{errc::misuse, "it is in another file"};
    state_->note_refusal(about_dataset(only->name(), on_rank(state_->who().rank, cause)));
    target = nullptr;
  }
  state_->post_round(
      "synchronize", target.get(), call, std::move(done),
      [target](agent& self, harvest& work) { return self.synchronize(target.get(), work); });
}

void file_core::flush(bool is_durable, const watch& call, completion<void> done) const {
  state_->post_round(
      "flush", nullptr, call, std::move(done),
      [is_durable](agent& self, harvest& work) { return self.flush(is_durable, work); });
}

void file_core::close(const watch& call, completion<void> done) const {
  state_->post_round("close", nullptr, call, std::move(done),
                     [](agent& self, harvest& work) { return self.close(work); });
}

}  // namespace odeon::io::detail
