-- A scope that has lent tasks to a rank that dies fails, and the next one gives the right sum.
local job = application {
  name = "recount", ranks = 5, network = "datagram",
  settings = { workers = math.random(1, 3), on_failure = "continue" },
}
network:faults { drop = 0.02, reorder = 0.1 }
sleep(0.02 + math.random() * 0.05)
rank(math.random(1, 4)):kill()
expect_equal(job:wait(), 0)
