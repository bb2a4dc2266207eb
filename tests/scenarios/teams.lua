-- Sub-teams run their collectives side by side.
local job = cluster { ranks = 5, settings = { scheduler = "manual" } }
job:each(function(each)
  local half = each:split(each.number == 4 and -1 or each.number % 2, -each.number)
  if each.number == 4 then return expect_equal(half, nil) end
  expect_equal(half.members, { 2 + each.number % 2, each.number % 2 })
  expect_equal(half:allreduce(each.number), 2 + 2 * (each.number % 2))
end)
