-- Elements that move lose, repeat and reorder nothing, over a bad network that is cut for a while.
local job = application {
  name = "wanderers", ranks = math.random(2, 4), network = "datagram",
  settings = { workers = math.random(1, 3) },
}
network:faults { drop = 0.05, duplicate = 0.05, reorder = 0.2, corrupt = 0.02 }
sleep(math.random() * 5e-3)
network:partition(math.random(0, job.size - 1))
sleep("3ms")
network:heal()
expect_equal(job:wait(), 0)
