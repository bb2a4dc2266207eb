// What odeon-bench-runtime can measure. Every rank runs the workload, and rank 0 prints.

#pragma once

#include <odeon/odeon.hpp>

namespace bench {

odeon::task<> rpc_latency(odeon::runtime& rt);
odeon::task<> post_rate(odeon::runtime& rt);
odeon::task<> post_scatter(odeon::runtime& rt);
odeon::task<> rpc_scatter(odeon::runtime& rt);
/// The 50th, 99th and 99.9th percentile of an rpc: alone, after idling, and beside a transfer.
odeon::task<> rpc_tails(odeon::runtime& rt);
/// The median rpc: alone, and beside transfers of 64 MiB in the same direction.
odeon::task<> rpc_alone(odeon::runtime& rt);
odeon::task<> rpc_beside_bulk(odeon::runtime& rt);
/// The rate of posts from one thread of the program's own, then from two.
odeon::task<> injection(odeon::runtime& rt);

/// The responder is on the last rank: in a job of one rank, beside its driver.
odeon::task<> actor_latency(odeon::runtime& rt);
odeon::task<> actor_rate(odeon::runtime& rt);
/// The one of `crowd_leaders` that the first argument names, on one rank.
odeon::task<> actor_crowd(odeon::runtime& rt);

/// From a thread of the program's own to the master.
odeon::task<> persona_rate(odeon::runtime& rt);
odeon::task<> put_latency(odeon::runtime& rt);
odeon::task<> put_bandwidth(odeon::runtime& rt);
odeon::task<> allreduce(odeon::runtime& rt);
/// The `collective_sweep` that the further arguments select, on any number of ranks.
odeon::task<> collectives(odeon::runtime& rt);

/// Messages of 1 KiB on a channel.
odeon::task<> ack_rate(odeon::runtime& rt);
odeon::task<> noop_rate(odeon::runtime& rt);
odeon::task<> transfer(odeon::runtime& rt);

/// The tree T3, by the search of odeon-uts.
odeon::task<> tree_search(odeon::runtime& rt);
odeon::task<> task_grain(odeon::runtime& rt);
odeon::task<> fork_join(odeon::runtime& rt);
/// The `loop_problem` of the size that the next argument gives.
odeon::task<> loop_for(odeon::runtime& rt);
odeon::task<> loop_reduce(odeon::runtime& rt);
/// An iteration of odeon-cg, on the `cg_problem` that the further arguments pose.
odeon::task<> conjugate_gradients(odeon::runtime& rt);

/// Does and prints nothing, so that start and exit can be timed from outside.
odeon::task<> nothing(odeon::runtime& rt);
/// The busiest rank's share of a core, then the largest resident set, while timers are pending.
odeon::task<> idle(odeon::runtime& rt);
/// The heap that a rank has in use when its program starts.
odeon::task<> heap(odeon::runtime& rt);
/// The resident memory of each of a million elements of an array.
odeon::task<> elements(odeon::runtime& rt);
/// The highest peak of the resident set after a flood, then after another ten times as large.
odeon::task<> flood(odeon::runtime& rt);

}  // namespace bench
