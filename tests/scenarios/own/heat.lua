-- A whole application gets its usual answer over a bad network.
local job = application { name = "heat", ranks = 3, network = "datagram", args = { "out.h5" } }
network:faults { drop = 0.05, reorder = 0.1 }
expect_equal(job:wait(), 0)

local reader = cluster { ranks = 1 }
local file = reader:open_file("out.h5")
expect_equal(file:open_blob("/u"):shape(), { 3, 6, 7, 8 })
file:close()
