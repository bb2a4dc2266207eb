// libFuzzer's way into a target. It adds one option: `--seeds=FOLDER` checks the target's seeds,
// writes them there, and starts from them.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>

#include "fuzz/target.hpp"

namespace odeon::fuzz {
namespace {

bool play_input(bytes input) {
  std::vector<step> steps = split(input);
  return play(steps);
}

[[noreturn]] void give_up(const std::filesystem::path& seed, std::string_view why) {
  std::cerr << "the seed " << seed << ' ' << why << '\n';
  std::_Exit(1);
}

/// Returns the option that hands the files to libFuzzer.
std::string write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::string files;
  int number = 0;
  for (const script& seed : seeds()) {
    const std::filesystem::path path = folder / std::to_string(number++);
    std::ofstream file{path, std::ios::binary};
    file.write(reinterpret_cast<const char*>(seed.contents().data()), std::ssize(seed.contents()));
    if (!file.flush()) give_up(path, "cannot be written");
    if (!play_input(seed.contents())) give_up(path, "is not taken for an honest peer's");
    files += (files.empty() ? "" : ",") + path.string();
  }
  return "-seed_inputs=" + files;
}

}  // namespace
}  // namespace odeon::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view option = "--seeds=";
  static std::string replacement;
  for (char*& argument : std::span{*arguments, static_cast<std::size_t>(*count)}) {
    if (!std::string_view{argument}.starts_with(option)) continue;
    replacement = odeon::fuzz::write_seeds(argument + option.size());
    argument = replacement.data();
    break;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  odeon::fuzz::play_input(std::as_bytes(std::span{data, size}));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
