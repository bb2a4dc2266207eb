-- Any one of three ranks is killed under load, the one that listens too. No operation fails, none
-- takes effect twice, and no acknowledged one is lost.
local store = require "store"
local job = store.start(3)
local load = store.load(job)
local victim = seed % 3
load.run(math.random(5, 30))
-- What the victim has sent last dies with it.
if math.random(2) == 1 then
  network:cut(victim, (victim + math.random(2)) % 3)
  sleep(math.random() / 100)
end
rank(victim):kill()
network:heal()
load.run(30)
load.check()
