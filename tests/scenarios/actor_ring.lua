-- Quiescence waits for the last hop of a chain that no rank can see the end of.
local job = cluster { ranks = 4, settings = { workers = 2 } }
local function relay(self)
  local successor
  return function(hops)
    if type(hops) ~= "number" then
      successor = hops
    elseif hops == 0 then
      self:note("arrived")
    else
      self:send(successor, hops - 1)
    end
  end
end
local ring = job:each(function(each) return each:spawn(relay) end)
for at = 0, 3 do ring[at]:request(ring[(at + 1) % 4]) end
for round = 1, 4 do
  ring[0]:send(4 * round * round)
  job:quiesce()
  local turns = rank(0):statistics().actor_turns
  expect(#ring[0].notes == round)
  expect(rank(0):statistics().actor_turns <= turns + 1)
end
