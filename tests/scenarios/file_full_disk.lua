-- A disk that fills keeps what was flushed, and takes more once it has room.
local rows = require "lib/rows"
local job = cluster { ranks = 3 }
local file, blob = rows.create(job)
disk:fill { room = math.random(0, 100000) }
local flushed = 0
expect_error("No space left on device", function()
  while flushed < 100 do
    rows.append(file, blob, flushed)
    flushed = flushed + 1
  end
end)
expect_error("No space left on device", file.close, file)
disk:free()
file = job:open_file("rows.h5", { append = true })
rows.append(file, file:open_blob("/rows"), flushed)
file:close()
rows.check(job, flushed + 1)
