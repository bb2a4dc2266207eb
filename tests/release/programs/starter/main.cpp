// odeon run -n 4 build/counter

#include <iostream>
#include <odeon/odeon.hpp>

#include "counter.hpp"

// Every rank runs this.
odeon::task<int> app(odeon::runtime& rt) {
  caf::actor shared;
  if (rt.rank() == 0) shared = rt.system().spawn(counter);
  shared = co_await rt.world().broadcast(shared, 0);

  co_await rt.request<int>(shared, 1);
  co_await rt.world().barrier();

  const int total = co_await rt.request<int>(shared, caf::get_atom_v);
  if (rt.rank() == 0) std::cout << total << " ranks were counted\n";
  co_return total == rt.size() ? 0 : 1;
}

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
