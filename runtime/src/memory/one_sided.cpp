#include "odeon/runtime/detail/memory/one_sided.hpp"

#include <fmt/format.h>

#include "memory/global_memory.hpp"

namespace odeon::detail {
namespace {

/// About what an operation under way takes, here and in the fabric.
constexpr std::size_t operation_overhead = 512;
/// Copying this much costs less than hearing that the source is free.
constexpr std::size_t largest_copied_source = 256;

std::uint64_t times(std::uint64_t left, std::uint64_t right) {
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product))
    throw error{errc::out_of_bounds, "a count or a stride is negative, or far too large"};
  return product;
}

/// Joins the innermost axes that are contiguous on both sides into one run.
fabric::pattern pattern_of(const access& elements) {
  if (elements.shape == nullptr) return {.run = elements.local_size};
  fabric::pattern shape{.run = elements.element_size};
  for (const axis& each : elements.shape->axes | std::views::reverse) {
    if (each.count == 0) return {};
    if (each.count == 1) continue;
    const std::uint64_t local = times(each.local_stride, elements.element_size);
    const std::uint64_t remote = times(each.remote_stride, elements.element_size);
    if (shape.axis_count == 0 && local == shape.run && remote == shape.run) {
      shape.run = times(shape.run, each.count);
    } else {
      shape.axes[shape.axis_count++] = {each.count, local, remote};
    }
  }
  return shape;
}

/// The same elements with no gaps on one side. Gives how many bytes they are.
std::uint64_t pack(fabric::pattern& shape, std::uint64_t fabric::pattern::axis::* side) {
  std::uint64_t size = shape.run;
  for (fabric::pattern::axis& each : std::span{shape.axes}.first(shape.axis_count))
    size = times(each.*side = size, each.count);
  return size;
}

void check_remote(const global_address& remote, std::uint64_t size) {
  if (remote.key.id == 0) throw error{errc::invalid_argument, "the global_ptr is null"};
  if (!remote.holds(size))
    throw error{errc::out_of_bounds,
                fmt::format("{} bytes at offset {} lie outside an allocation of {} bytes", size,
                            static_cast<std::int64_t>(remote.offset - remote.begin),
                            remote.end - remote.begin)};
}

fabric::pattern checked_pattern(const access& elements) {
  const fabric::pattern shape = pattern_of(elements);
  check_remote(elements.remote, shape.remote_extent());
  if (shape.local_extent() > elements.local_size)
    throw error{errc::out_of_bounds,
                fmt::format("the strides span {} bytes of a local buffer of {}",
                            shape.local_extent(), elements.local_size)};
  return shape;
}

/// One put, get or atomic, which ends at once or on the poller.
class operation final : public transfer, public recycled {
 public:
  operation(global_memory& memory, const char* name, const global_address& remote,
            completion<void> done) noexcept
      : memory_{memory}, name_{name}, remote_{remote}, done_{std::move(done)} {}

  /// `start(self)` returns what `launch` does, or false if it has done the work itself.
  template <class Start>
  static void run(global_memory& memory, const char* name, const global_address& remote,
                  completion<void>&& done, Start start) noexcept {
    // NOLINTNEXTLINE(*-unhandled-exception-at-new): an error would need memory too.
    operation& self = *new operation{memory, name, remote, std::move(done)};
    try {
      if (!start(self)) self.end({});
    } catch (...) {
      self.end(to_error(std::current_exception()));
    }
  }

  [[nodiscard]] bool may_end_early() const noexcept { return done_->may_end_early(); }

  /// A buffer of its own, for the elements with no gaps.
  std::byte* stand_in(std::uint64_t size) {
    if (size > memory_.host.net().settings().max_message)
      throw error{errc::too_large,
                  "it needs a copy of its elements, which is larger than max_message"};
    copy_ = memory_.host.net().endpoint().buffers().take(size);
    return copy_.data();
  }

  /// Calls `call(endpoint, peer, queue, context)`. After that, this may be gone. Returns true.
  template <class Call>
  bool launch(Call call) {
    message_engine& net = memory_.host.net();
    const peer_link& link = net.to(static_cast<int>(remote_.rank));
    if (link.is_lost()) throw link.refusal();
    borrowed_ = borrow_from_caller();
    epoch_ = net.transfers().begin();
    held_ = operation_overhead + copy_.size();
    if (const std::size_t before = memory_.bytes_under_way.fetch_add(held_);
        before >= net.settings().limits.hard)
      throw error{errc::overloaded,
                  fmt::format("one-sided operations under way hold {} bytes, and hard_limit is {}",
                              before, net.settings().limits.hard)};
    call(net.endpoint(), link.route(), net.completions(), static_cast<transfer*>(this)).value();
    return true;
  }

  void free_source() noexcept {
    if (!source_free) return;
    (*source_free)({});
    source_free.reset();
  }

  std::optional<completion<void>> source_free;
  /// Runs on success, before the operation completes.
  callback finish;
  /// Whether `finish` writes to the caller's memory, which it must not after an early end.
  bool finish_needs_caller = false;

 private:
  void on_completion(fabric::completion& event) noexcept override {
    if (event.kind == fabric::event::sent) return free_source();
    end(std::move(event.status));
  }

  void end(result<> status) noexcept {
    const std::unique_ptr<operation> self{this};
    free_source();
    if (status && finish && (!finish_needs_caller || done_->claim()))
      status = attempt<void>(finish);
    finish.reset();
    if (held_ != 0) memory_.bytes_under_way.fetch_sub(held_);
    if (!status && remote_.rank >= 0) {
      status = name_failure(name_, static_cast<int>(remote_.rank), status.error());
    } else if (!status) {
      status = error{status.error().code(), fmt::format("{}: {}", name_, status.error().what())};
    }
    message_engine& net = memory_.host.net();
    done_(std::move(status));
    if (held_ != 0) net.transfers().end(epoch_);
  }

  global_memory& memory_;
  const char* name_;
  global_address remote_;
  completion<void> done_;
  fabric::buffer copy_;
  std::shared_ptr<void> borrowed_;
  std::size_t held_ = 0;
  transfer_count::epoch epoch_ = 0;
};

}  // namespace

std::byte* find_mapped(global_memory& memory, const global_address& address,
                       std::size_t size) noexcept {
  if (address.key.id == 0 || !address.holds(size)) return nullptr;
  message_engine& net = memory.host.net();
  try {
    const peer_link& link = net.to(static_cast<int>(address.rank));
    if (link.is_lost()) return nullptr;
    const std::span<std::byte> region = net.endpoint().mapped(link.route(), address.key);
    return !region.empty() && address.end <= region.size() ? region.data() + address.offset
                                                           : nullptr;
  } catch (const error&) {
    return nullptr;  // The slow way names the cause.
  }
}

void start_put(global_memory& memory, put_request&& request, completion<void> done) noexcept {
  const global_address& target = request.elements.remote;
  operation::run(memory, "put", target, std::move(done), [&](operation& put) {
    if (request.source_free) put.source_free.emplace(std::move(*request.source_free));
    put.finish = std::move(request.notice);
    fabric::pattern shape = checked_pattern(request.elements);
    const std::byte* source = request.source;
    if (shape.run == 0) return false;
    if (std::byte* const mapped = find_mapped(memory, target, shape.remote_extent())) {
      shape.copy_out(source, mapped);
      publish_copy();
      return false;
    }
    fabric::pattern packing = shape;
    const std::uint64_t size = pack(packing, &fabric::pattern::axis::remote_stride);
    if (!request.borrowed || put.may_end_early() || size <= largest_copied_source) {
      std::byte* const copy = put.stand_in(size);
      packing.copy_out(std::exchange(source, copy), copy);
      pack(shape, &fabric::pattern::axis::local_stride);
      put.free_source();
    }
    return put.launch(
        [&](fabric::endpoint& endpoint, fabric::peer_id peer, auto& queue, void* context) {
          return endpoint.put(peer, target.key, target.offset, source, shape, queue, context,
                              put.source_free.has_value());
        });
  });
}

void start_get(global_memory& memory, const access& elements, std::byte* into,
               completion<void> done) noexcept {
  const global_address& source = elements.remote;
  operation::run(memory, "get", source, std::move(done), [&](operation& get) {
    fabric::pattern shape = checked_pattern(elements);
    if (shape.run == 0) return false;
    get.finish_needs_caller = true;
    if (const std::byte* const mapped = find_mapped(memory, source, shape.remote_extent())) {
      shape.copy_in(mapped, into);
      return false;
    }
    if (get.may_end_early()) {
      fabric::pattern packing = shape;
      std::byte* const copy = get.stand_in(pack(packing, &fabric::pattern::axis::remote_stride));
      get.finish = [packing, copy, into] { packing.copy_in(copy, into); };
      pack(shape, &fabric::pattern::axis::local_stride);
      into = copy;
    }
    return get.launch(
        [&](fabric::endpoint& endpoint, fabric::peer_id peer, auto& queue, void* context) {
          return endpoint.get(peer, source.key, source.offset, into, shape, queue, context);
        });
  });
}

void start_update(global_memory& memory, const global_address& word, std::size_t size,
                  const fabric::atomic_step& step, std::uint64_t& before,
                  completion<void> done) noexcept {
  std::byte* const mapped = word.offset % size == 0 ? find_mapped(memory, word, size) : nullptr;
  if (mapped != nullptr) {
    before = step.apply(mapped);
    return done({});
  }
  operation::run(memory, "atomic", word, std::move(done), [&](operation& update) {
    check_remote(word, size);
    return update.launch(
        [&](fabric::endpoint& endpoint, fabric::peer_id peer, auto& queue, void* context) {
          return endpoint.update(peer, word.key, word.offset, step, before, queue, context);
        });
  });
}

}  // namespace odeon::detail
