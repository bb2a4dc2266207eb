-- A put that has completed is visible to every rank.
local job = cluster { ranks = 4, network = "datagram" }
network:faults { drop = 0.1, reorder = 0.2 }
local memory = rank(3):allocate(4000)
local function block(owner)
  local numbers = {}
  for i = 1, 1000 do numbers[i] = owner * 1000 + i end
  return numbers
end
job:each(function(writer)
  local own = writer.number
  writer:put(memory, own * 1000, block(own)):wait()
  expect_equal(rank(3):get(memory, own * 1000, 1000), block(own))
  expect_equal(rank((own + 1) % 4):get(memory, own * 1000, 1000), block(own))
end)
expect_error("out_of_bounds", function() rank(0):get(memory, 3999, 2) end)
