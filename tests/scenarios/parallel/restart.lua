-- A job that is killed at any moment, in a checkpoint too, ends alike on another number of ranks.
local first = application {
  name = "particles", ranks = 3, network = "datagram", jitter = "2us",
}
network:faults { drop = 0.01, reorder = 0.1 }
sleep(math.random() * 0.03)
for number = 0, first.size - 1 do first:rank(number):kill() end
pcall(first.wait, first)

local second = application { name = "particles", ranks = 2 * math.random(1, 2) }
expect_equal(second:wait(), 0)
