-- Ranks are killed under load, each once the second copies are back, down to the last.
local store = require "store"
local living = seed % 2 == 0 and { 0, 1, 2 } or { 0, 1, 2, 3 }
local job = store.start(#living, "datagram")
network:faults { drop = 0.02, duplicate = 0.02, reorder = 0.1 }
local load = store.load(job)
while #living > 1 do
  load.run(math.random(5, 20))
  rank(table.remove(living, math.random(#living))):kill()
  store.await_copies(load.ask, #living)
end
load.run(10)
load.check()
