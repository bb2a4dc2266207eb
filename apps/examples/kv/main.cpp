#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "client.hpp"
#include "odeon/fabric.hpp"
#include "store.hpp"

namespace {

constexpr int missing_status = 1;
constexpr int usage_status = 2;
constexpr int failure_status = 3;

struct order {
  std::string verb;
  std::string address;
  std::string key_file;
  std::string key;
  std::optional<std::string> value;
};

void write_out(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
}

/// Stops as soon as it has more than a value may.
std::string read_value() {
  std::string all;
  std::string part(1 << 16, '\0');
  while (all.size() <= kv::longest_value && std::feof(stdin) == 0) {
    all.append(part, 0, std::fread(part.data(), 1, part.size(), stdin));
    if (std::ferror(stdin) != 0)
      throw std::system_error{errno, std::generic_category(), "standard input"};
  }
  return all;
}

odeon::task<int> serve(odeon::runtime& rt, std::string address) {
  co_await kv::open_store(rt);
  const std::string bound = co_await rt.listen(address);
  if (rt.rank() == 0) write_out(fmt::format("listening at {}\n", bound));
  co_await rt.serve();
  co_return 0;
}

int ask(order& given) {
  if (given.verb != "info") kv::check_sizes(given.key.size(), 0);
  if (given.verb == "put" && !given.value) given.value = read_value();
  if (given.value) kv::check_sizes(given.key.size(), given.value->size());

  // A job of its own, even inside another's allocation.
  const odeon::membership alone{
      .allgather = [](auto mine, auto all) { std::ranges::copy(mine, all.begin()); }};
  odeon::runtime rt{*odeon::config::from_environment(), alone};
  kv::client store{rt, given.address};
  if (given.verb == "put") {
    store.put(given.key, *given.value).wait();
    return 0;
  }
  if (given.verb == "info") {
    const kv::census found = store.count().wait();
    write_out(fmt::format("ranks {}\ncopies {}\nkeys {}\ntransport {}\n", found.ranks, found.copies,
                          found.keys, store.transport()));
    return 0;
  }
  if (given.verb == "del") {
    if (store.del(given.key).wait()) return 0;
  } else if (const std::optional<std::string> value = store.get(given.key).wait()) {
    write_out(*value);
    if (::isatty(STDOUT_FILENO) != 0 && !value->ends_with('\n')) write_out("\n");
    return 0;
  }
  fmt::print(stderr, "odeon-kv: there is no key {}\n", odeon::fabric::in_quotes(given.key));
  return missing_status;
}

void describe(CLI::App& cli, order& given) {
  cli.set_version_flag("--version", "odeon-kv " ODEON_VERSION);
  cli.require_subcommand(1);
  cli.footer(fmt::format(
      "A key has 1 to {} bytes, and a value up to {} MiB. Write -- before one that starts with -.\n"
      "A client's status is 0, or 1 for a missing key, 2 for bad input and 3 for any other "
      "failure.",
      kv::longest_key, kv::longest_value >> 20));
  const auto add_verb = [&](const std::string& name, const std::string& help) {
    CLI::App* verb = cli.add_subcommand(name, help);
    verb->callback([&given, name] { given.verb = name; });
    if (name == "serve") {
      verb->add_option("--listen", given.address, "Where to listen; else the setting listen")
          ->type_name("HOST:PORT");
    } else {
      verb->add_option("--server", given.address, "Where it listens; commas separate several")
          ->type_name("HOST:PORT")
          ->required();
    }
    verb->add_option("--key-file", given.key_file, "From odeon keygen; else ODEON_KEY_FILE")
        ->type_name("PATH");
    if (name != "serve" && name != "info") verb->add_option("KEY", given.key)->required();
    return verb;
  };
  add_verb("serve", "Serve until SIGTERM, on as many ranks as it is started on");
  add_verb("put", "Give a key a value")
      ->add_option_function<std::string>(
          "VALUE", [&given](const std::string& value) { given.value = value; },
          "Without it, standard input");
  add_verb("get", "Write a key's value to standard output");
  add_verb("del", "Remove a key");
  add_verb("info", "Count the ranks, the whole copies and the keys");
}

int dispatch(int argc, char** argv) {
  CLI::App cli{"A store of keys and values in the memory of a job's ranks.", "odeon-kv"};
  order given;
  describe(cli, given);
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : usage_status;
  }
  if (!given.key_file.empty()) ::setenv("ODEON_KEY_FILE", given.key_file.c_str(), 1);
  if (given.verb != "serve") return ask(given);
  return odeon::run(argc, argv, [&](odeon::runtime& rt) { return serve(rt, given.address); },
                    {.on_failure = "continue"});
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const odeon::error& failure) {
    fmt::print(stderr, "odeon-kv: {}\n", failure.what());
    const odeon::errc code = failure.code();
    return code == odeon::errc::invalid_argument || code == odeon::errc::too_large ? usage_status
                                                                                   : failure_status;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "odeon-kv: {}\n", failure.what());
    return failure_status;
  }
}
