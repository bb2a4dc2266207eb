#include <iostream>
#include <odeon/odeon.hpp>

struct rectangle {
  double width = 0;
  double height = 0;
};
ODEON_MESSAGE(rectangle, "tutorial.rectangle")

caf::behavior surveyor(caf::event_based_actor*) {
  return {[](rectangle shape) -> caf::result<double> {
    if (shape.width < 0) return caf::sec::invalid_argument;
    return shape.width * shape.height;
  }};
}

odeon::task<int> app(odeon::runtime& rt) {
  if (rt.rank() != 0) co_return 0;  // this rank goes on serving until the job ends
  const caf::actor remote = co_await rt.spawn_on<surveyor>(rt.size() - 1);

  const rectangle field{3, 4};
  const double area = co_await rt.request<double>(remote, field);
  const rectangle nonsense{-3, 4};
  const odeon::result<double> other = co_await rt.request<double>(remote, nonsense).result();
  std::cout << "area " << area << ", and then " << (other ? "another" : "an error") << '\n';
  co_return 0;
}

int main(int argc, char** argv) { return odeon::run(argc, argv, app); }
