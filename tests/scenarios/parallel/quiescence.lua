-- `quiesce` waits for a cascade of lent tasks, messages to elements, and migrations.
local job = application {
  name = "relay", ranks = math.random(2, 4), network = "datagram",
  settings = { workers = math.random(1, 3) },
}
network:faults { drop = 0.05, duplicate = 0.05, reorder = 0.2, corrupt = 0.02 }
network:faults { delay = "1ms", from = job.size - 1, to = 0 }
expect_equal(job:wait(), 0)
