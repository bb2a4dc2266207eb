#include <iostream>
#include <map>
#include <odeon/odeon.hpp>

using table = std::map<std::string, int>;

odeon::task<int> app(odeon::runtime& rt) {
  odeon::dist<table> counts{rt.world()};
  const auto owner = [&](const std::string& word) {
    return static_cast<int>(std::hash<std::string>{}(word) % static_cast<unsigned>(rt.size()));
  };

  const std::vector<std::string> words{"to", "be", "or", "not", "to", "be"};
  for (const std::string& word : words)
    co_await rt.post(owner(word), [](table& own, std::string key) { ++own[key]; }, counts, word);
  co_await rt.quiesce();  // every rank's posts have run

  if (rt.rank() == 0) {
    const int seen = co_await rt.rpc(owner("be"), [](table& own) { return own["be"]; }, counts);
    std::cout << "be: " << seen << '\n';
  }
  co_await rt.world().barrier();  // the tables outlive that call
  co_return 0;
}

int main(int argc, char** argv) { return odeon::run(argc, argv, app); }
