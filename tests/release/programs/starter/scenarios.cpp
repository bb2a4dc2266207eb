// Gives scripts this project's actors: build/scenarios lossy_network.lua --seeds 1000

#include <odeon/scenario.hpp>

#include "counter.hpp"

int main(int argc, char** argv) {
  odeon::scenario::cast own;
  own.add_actor("counter", counter);
  return odeon::scenario::run(argc, argv, own);
}
