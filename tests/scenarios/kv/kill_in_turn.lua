-- Ranks are killed under load, each once the second copies are back. Where the others see each
-- one end, that goes down to the last. On datagrams only silence tells, so a majority must stay.
local store = require "store"
local is_lossy = seed % 4 < 2
local living = seed % 2 == 0 and { 0, 1, 2 } or is_lossy and { 0, 1, 2, 3, 4 } or { 0, 1, 2, 3 }
local fewest = is_lossy and #living // 2 + 1 or 1
local job = store.start(#living, is_lossy and "datagram" or "reliable")
if is_lossy then network:faults { drop = 0.02, duplicate = 0.02, reorder = 0.1 } end
local load = store.load(job)
while #living > fewest do
  load.run(math.random(5, 20))
  rank(table.remove(living, math.random(#living))):kill()
  store.await_copies(load.ask, #living)
end
load.run(10)
load.check()
