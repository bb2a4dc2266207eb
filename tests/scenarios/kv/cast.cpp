// The store of odeon-kv and its client, for the scripts beside it.

#include <odeon/runtime/detail/rank/io_support.hpp>
#include <odeon/scenario.hpp>

#include "client.hpp"
#include "store.hpp"

namespace {

odeon::task<int> open_store(odeon::runtime& rt) {
  co_await kv::open_store(rt);
  co_return 0;
}

/// Gives what a script sees: a get's value or false, a del's outcome, or the census.
odeon::task<caf::message> carry_out(kv::client store, std::string verb, std::string key,
                                    std::string value) {
  if (verb == "put") {
    co_await store.put(key, value);
    co_return caf::make_message(true);
  }
  if (verb == "del") {
    const bool was_there = co_await store.del(key);
    co_return caf::make_message(was_there);
  }
  if (verb == "get") {
    const std::optional<std::string> found = co_await store.get(key);
    if (found) co_return caf::make_message(*found);
    co_return caf::make_message(false);
  }
  const kv::census found = co_await store.count();
  co_return caf::make_message(found.ranks, found.copies, found.keys);
}

/// The client itself lives on the master persona.
caf::behavior user(caf::event_based_actor* self, const std::string& address) {
  odeon::runtime& rt = odeon::runtime_of(self);
  const kv::client store{rt, address};
  return {[=, &rt](const std::string& verb, const std::string& key, const std::string& value) {
    auto reply = [to = self->make_response_promise()](odeon::result<caf::message> got) mutable {
      got ? to.deliver(*std::move(got)) : to.deliver(odeon::make_error(got.error()));
    };
    const auto work = [=] { return carry_out(store, verb, key, value); };
    rt.master().call(work, odeon::on(self, std::move(reply)));
  }};
}

/// The store makes no puts or gets of global memory, so this counts its bulk transfers.
odeon::task<int> count_transfers(odeon::runtime& rt) {
  const odeon::detail::io_support inside{rt.world()};
  co_return static_cast<int>(inside.host().net().transfers().begun());
}

}  // namespace

int main(int argc, char** argv) {
  odeon::scenario::cast own;
  own.add_application("store", open_store);
  own.add_application("transfers", count_transfers);
  own.add_actor("user", user);
  return odeon::scenario::run(argc, argv, own);
}
