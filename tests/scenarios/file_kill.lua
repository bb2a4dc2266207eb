-- A job that is killed at any moment leaves what it has flushed.
local rows = require "lib/rows"
local job = cluster { ranks = 3 }
local file, blob = rows.create(job)
local flushed = 0
local writer = async(function()
  while true do
    rows.append(file, blob, flushed)
    flushed = flushed + 1
  end
end)
sleep(math.random() / 200)
rank(math.random(0, 2)):kill()
expect(not writer:result())
expect_error("peer_lost", job.wait, job)
job:restart()
rows.check(job, flushed)
