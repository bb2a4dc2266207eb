#include "odeon/runtime/detail/rank/io_support.hpp"

#include <limits>

#include "rank/rank.hpp"

namespace odeon::detail {

io_support::io_support(const team& any) noexcept
    : parts_{any.core_->table().host().face().parts_} {}

std::uint64_t io_support::id_of(const team& ranks) noexcept {
  return ranks.id();
}

void io_support::name_next_collective(const team& ranks,
                                      const std::shared_ptr<const call_name>& name) {
  const std::uint64_t next = ranks.core_->next_number();
  ranks.core_->names().add(next, next, name);
}

void io_support::name_collectives(const team& ranks, const std::shared_ptr<const call_name>& name) {
  ranks.core_->names().add(ranks.core_->next_number(), std::numeric_limits<std::uint64_t>::max(),
                           name);
}

future<> io_support::quiesce(const char* call) const {
  auto [quiet, done] = make_future<void>();
  parts_->quiet().request(quiescence::on_loss::fail, std::move(done), call);
  return std::move(quiet);
}

recorded io_support::phase(std::string_view name) const noexcept {
  return {parts_->outside().recording, [name] { return happening{activity::file, name}; }};
}

actor_rank& io_support::host() const noexcept {
  return parts_->host();
}

const config& io_support::settings() const noexcept {
  return parts_->outside().settings;
}

std::pair<std::uint64_t, int> io_support::locality() const noexcept {
  const surroundings& outside = parts_->outside();
  return {host().net().job().members[static_cast<std::size_t>(outside.rank)].host,
          outside.numa_node};
}

bool io_support::has_app_returned() const noexcept {
  return parts_->has_returned();
}

disk_gate* io_support::gate() const noexcept {
  return parts_->outside().disk.get();
}

void io_support::on_disk(disk_lane lane, callback work) const {
  transfer_count& under_way = host().net().transfers();
  const auto end = [&under_way, epoch = under_way.begin()](void*) { under_way.end(epoch); };
  parts_->outside().on_disk(
      lane, [counted = std::shared_ptr<void>{nullptr, end}, work = std::move(work),
             to = parts_->outside().recording,
             name = lane == disk_lane::data ? "file data" : "file catalog"]() mutable {
        const recorded use{to, [name] { return happening{activity::disk, name}; }};
        work();
        work.reset();
      });
}

void io_support::watch_losses(const std::shared_ptr<loss_listener>& listener) const {
  parts_->losses().add(listener);
}

const std::shared_ptr<closer_list>& io_support::closers() const noexcept {
  return parts_->closers();
}

void io_support::fail(const error& cause) const {
  parts_->outside().fail(cause);
}

}  // namespace odeon::detail
