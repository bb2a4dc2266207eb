// Answers --help and --version before main, so that the manual's programs stay as short as it shows
// them. The linker's --wrap=main puts it there.

#include <CLI/CLI.hpp>
#include <odeon/version.hpp>
#include <string>

#include "about.hpp"

int own_main(int argc, char** argv) asm("__real_main");
int helpful_main(int argc, char** argv) asm("__wrap_main");

int helpful_main(int argc, char** argv) {
  const help::about& self = help::this_program;
  CLI::App cli{self.summary, self.name};
  cli.set_version_flag("--version", std::string{self.name} + " " ODEON_VERSION);
  cli.allow_extras(self.takes_arguments);
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }
  return own_main(argc, argv);
}
