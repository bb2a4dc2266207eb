-- Interleaved writes reach one file over a bad network.
local job = cluster { ranks = 4, network = "datagram" }
network:faults { drop = 0.1, reorder = 0.2 }
local file = job:create_file("run.h5", { aggregators = 2, window = 4096 })
local u = file:create_blob("/u", { 2000 }, { gzip = math.random(0, 1), chunk = { 300 } })
local all = {}
for writer = 0, 3 do
  local own = {}
  for i = 1, 500 do
    own[i] = 4 * (i - 1) + writer
    all[own[i] + 1] = own[i]
  end
  u:write(writer, { writer }, { 500 }, own, { 4 })
end
file:close()
file = job:open_file("run.h5")
expect_equal(file:open_blob("/u"):read(3, { 0 }, { 2000 }), all)
file:close()
