-- The ranks of one host die together under load, and then those of another. Nothing is lost.
local store = require "store"
local job = store.start(6, "reliable", 2)
local load = store.load(job)
local hosts = { 0, 1, 2 }
while #hosts > 1 do
  load.run(math.random(5, 30))
  local host = table.remove(hosts, math.random(#hosts))
  -- So that neither can restore a copy in between.
  network:partition { 2 * host, 2 * host + 1 }
  rank(2 * host):kill()
  rank(2 * host + 1):kill()
  network:heal()
  store.await_copies(load.ask, 2 * #hosts)
end
load.run(10)
load.check()
