-- The size that one thread is meant for.
local job = cluster { ranks = 1024 }
job:each(function(each)
  each:barrier()
  expect_equal(each:allreduce(each.number), 1023 * 1024 // 2)
end)
