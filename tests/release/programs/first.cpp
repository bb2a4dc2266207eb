#include <odeon/odeon.hpp>

caf::behavior adder(caf::event_based_actor*, int k) {
  return {[k](int x) { return x + k; }};
}

odeon::task<int> app(odeon::runtime& rt) {
  int next = (rt.rank() + 1) % rt.size();

  caf::actor a = co_await rt.spawn_on<adder>(next, 40);  // a plain CAF handle
  int x = co_await rt.request<int>(a, 2);
  int y = co_await rt.rpc(next, [](int v) { return v + 1; }, x);

  odeon::dist<long> sum{rt.world(), 0};  // one long on each rank
  co_await rt.post(next, [](long& s, int v) { s += v; }, sum, y);
  co_await rt.quiesce();

  long total = co_await rt.world().allreduce(*sum, std::plus<>{});
  co_return total == 43L * rt.size() ? 0 : 1;
}

int main(int argc, char** argv) { return odeon::run(argc, argv, app); }
