-- Stolen tasks count a tree exactly once over a bad network, beside a rank that stalls.
local job = application {
  name = "tree", ranks = math.random(2, 5), network = "datagram",
  settings = { workers = math.random(1, 3) },
}
network:faults { drop = 0.05, duplicate = 0.05, reorder = 0.2, corrupt = 0.02 }
sleep(math.random() * 2e-3)
local slow = rank(math.random(0, job.size - 1))
slow:pause()
sleep("5ms")
slow:resume()
expect_equal(job:wait(), 0)
