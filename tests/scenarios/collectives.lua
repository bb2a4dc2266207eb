-- Ranks that come at any time, over a bad network, all get the same results.
local size = math.random(2, 7)
local job = cluster { ranks = size, network = "datagram" }
network:faults { drop = 0.1, duplicate = 0.1, reorder = 0.2 }
local everyone, arrived = {}, 0
for number = 0, size - 1 do everyone[number + 1] = number end
job:each(function(each)
  sleep(math.random() / 100)
  arrived = arrived + 1
  each:barrier()
  expect(arrived == size)
  expect_equal(each:allreduce(each.number), size * (size - 1) // 2)
  expect_equal(each:allreduce(each.number + 0.5, "max"), size - 0.5)
  expect_equal(each:allgather(each.number), everyone)
  expect_equal(each:broadcast({ from = each.number }, size - 1), { from = size - 1 })
end)
