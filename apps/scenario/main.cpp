#include <odeon/scenario.hpp>

int main(int argc, char** argv) {
  return odeon::scenario::run(argc, argv);
}
