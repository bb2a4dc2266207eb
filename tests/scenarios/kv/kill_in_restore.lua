-- Keys are written and removed while a restore of several messages copies them. Then the restored
-- copy is the only one.
local store = require "store"
local job = store.start(3)
local ask, values = store.connect(job), {}
for at = 1, 18 do
  local key = ("%d/%d"):format(at % 6 + 1, (at - 1) // 6 + 1)
  values[key] = payload(400000, at)
  ask("put", key, values[key])
end
local first = math.random(0, 2)
network:faults { delay = "1ms" }
rank(first):kill()
local load = store.load(job, values)
store.await_copies(ask, 2)
rank((first + math.random(2)) % 3):kill()
load.run(10)
load.check()
