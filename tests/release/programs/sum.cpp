#include <iostream>
#include <odeon/odeon.hpp>

odeon::task<int> app(odeon::runtime& rt) {
  const int sum = co_await rt.world().allreduce(rt.rank() + 1, std::plus<>{});
  if (rt.rank() == 0) std::cout << rt.size() << " ranks add up to " << sum << '\n';
  co_return 0;
}

int main(int argc, char** argv) { return odeon::run(argc, argv, app); }
