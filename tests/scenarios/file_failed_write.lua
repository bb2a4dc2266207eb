-- Whichever write fails, the file keeps what was flushed.
local rows = require "lib/rows"
local job = cluster { ranks = 3 }
local file, blob = rows.create(job)
disk:fail_write { nth = math.random(12), rank = math.random(0, 2) }
local flushed = 0
expect_error("Input/output error", function()
  while flushed < 100 do
    rows.append(file, blob, flushed)
    flushed = flushed + 1
  end
end)
expect_error("rows.h5", file.close, file)
rows.check(job, flushed)
