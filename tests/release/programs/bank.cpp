// The program of docs/scenario-tutorial.md. Its teller has a bug, unless FIXED is defined.

#include <caf/event_based_actor.hpp>
#include <odeon/scenario.hpp>

namespace {

caf::behavior ledger(caf::stateful_actor<int>* self) {
  self->state = 0;
  return {[self](caf::add_atom, int amount) { self->state += amount; },
          [self](caf::get_atom) { return self->state; }};
}

#ifdef FIXED
caf::behavior teller(caf::event_based_actor* self, const caf::actor& book) {
  return {[self, book](int amount) {
    auto receipt = self->make_response_promise<std::string>();
    self->request(book, caf::infinite, caf::add_atom_v, amount).then([receipt]() mutable {
      receipt.deliver(std::string{"thanks"});
    });
    return receipt;
  }};
}
#else
caf::behavior teller(caf::event_based_actor* self, const caf::actor& book) {
  return {[self, book](int amount) {
    self->send(book, caf::add_atom_v, amount);
    return std::string{"thanks"};
  }};
}
#endif

}  // namespace

int main(int argc, char** argv) {
  odeon::scenario::cast own;
  own.add_actor("ledger", ledger);
  own.add_actor("teller", teller);
  return odeon::scenario::run(argc, argv, own);
}
