-- By default a death ends the job, which names the rank.
local job = cluster { ranks = 3 }
local victim = math.random(0, 2)
rank(victim):kill()
expect_error("lost rank " .. victim, job.wait, job)
