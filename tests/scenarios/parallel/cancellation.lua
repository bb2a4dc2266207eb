-- An exception on one rank ends an endless search on all, over a bad network.
local job = application {
  name = "search", ranks = math.random(2, 4), network = "datagram",
  settings = { workers = math.random(1, 3) },
}
network:faults { drop = 0.02, duplicate = 0.1, reorder = 0.2 }
expect_equal(job:wait(), 0)
