#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon {

/// A runtime's settings. Each has one name: `soft_limit` is the flag `--soft-limit`, the variable
/// `ODEON_SOFT_LIMIT` and the TOML key `soft_limit`.
struct config {
  /// Worker threads in each rank. 0 gives one for each core in the rank's share of the host, and
  /// none in an embedded runtime.
  int workers = 0;
  /// Who polls the network: `floating` (whichever thread is between tasks), `dedicated` (a pinned
  /// thread of its own) or `manual` (the program's threads). `auto` is `manual` in an embedded
  /// runtime, and otherwise `floating`.
  std::string scheduler = "auto";
  /// `shm`, `tcp`, `ofi:PROVIDER` or `auto`: shared memory on one host, and between hosts
  /// `ofi:verbs` if every rank has a NIC, or else `tcp`.
  std::string transport = "auto";
  /// The network interface or NIC for `tcp` and `ofi`. Empty means the nearest NIC for `ofi:verbs`,
  /// loopback for `tcp`, `ofi:tcp` and `ofi:udp` on one host, and otherwise the transport's choice.
  std::string interface{};
  /// Whether workers are bound to their cores.
  bool bind = true;
  /// Bytes that a link may have outstanding before its producers are held back.
  std::size_t soft_limit = std::size_t{2} << 20;
  /// Bytes outstanding past which an operation fails with `errc::overloaded`.
  std::size_t hard_limit = std::size_t{64} << 20;
  /// The largest encoded call, reply or actor message.
  std::size_t max_message = std::size_t{16} << 30;
  /// The most that a rank's segments of global memory may take. 0 divides the host's memory, or its
  /// cgroup's limit if that is lower, among its ranks.
  std::size_t global_memory = 0;
  /// How long an actor may take to quit at the end of the job.
  duration exit_grace = std::chrono::seconds{5};
  /// When a rank dies: `abort` ends the job, and with `continue` the other ranks go on.
  std::string on_failure = "abort";
  /// A rank whose process has not answered for this long is dead. With 0, none is for its silence.
  duration failure_timeout = std::chrono::seconds{10};
  /// How many of a file's ranks gather the others' data. 0 is one for each NUMA node of each host.
  int io_aggregators = 0;
  /// The bytes of a dataset that an aggregator gathers for one write.
  std::size_t io_window = std::size_t{2} << 20;
  /// Windows and large datasets start at multiples of this power of two in a file.
  std::size_t io_alignment = 4096;
  /// The most that a rank's buffers for one file take. Windows shrink to a 32nd of it.
  std::size_t io_memory = std::size_t{64} << 20;
  /// Where `runtime::listen` accepts clients. Any address but loopback needs a `key_file`.
  std::string listen = "127.0.0.1:7400";
  /// The file from `odeon keygen` that a server and its clients share.
  std::string key_file{};
  /// How many clients a rank serves at once.
  int max_clients = 256;
  /// The largest encoded message between a client and this server.
  std::size_t client_message = std::size_t{64} << 20;
  /// The bytes that may wait for one client, and those that may wait from it.
  std::size_t client_queue = std::size_t{64} << 20;
  /// How long a client goes on trying to connect.
  duration connect_timeout = std::chrono::seconds{10};
  /// How long a service that stops waits for what it has accepted.
  duration drain_timeout = std::chrono::seconds{10};
  /// `debug`, `info`, `warning` or `error`.
  std::string log_level = "info";
  /// `text` or `json`.
  std::string log_format = "text";
  /// The `HOST:PORT` at which a host's first rank serves metrics and its health. Each further rank
  /// there takes the next port. Empty serves none.
  std::string metrics{};
  /// The file in which all ranks write one timeline, for Perfetto. Empty writes none.
  std::string trace{};
  /// The most that it may take. Each rank has an equal share.
  std::size_t trace_limit = std::size_t{256} << 20;
  /// Whether each rank logs, at its end, where its time went.
  bool stats = false;
  /// How long a rank waits for its launcher and the other ranks at the start. With 0, without end.
  duration start_timeout = std::chrono::minutes{10};

  /// The defaults, overridden by the TOML file that `ODEON_CONFIG` names, then by `ODEON_*`.
  static result<config> from_environment();
  static result<config> from_environment(config defaults);

  /// Gives the setting with that name a value, written as for its flag.
  result<> set(std::string_view name, std::string_view value);

  /// Names the first setting that is out of range.
  result<> validate() const;
};

}  // namespace odeon
