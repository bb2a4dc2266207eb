#include "commands.hpp"
#include "odeon/runtime/detail/services/key_file.hpp"
#include "program.hpp"

namespace odeon::command {

int keygen(const std::string& path) {
  const result<> made = detail::create_key_file(path);
  if (!made) complain(made.error().what());
  return made ? 0 : 1;
}

}  // namespace odeon::command
