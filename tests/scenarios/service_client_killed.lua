-- Clients are killed in the middle of transfers, and another goes on being served.
local job = cluster { ranks = 2, settings = { log_level = "error" } }
local desk = rank(0):spawn(function(self)
  return function(caller) self:note(caller) return true end
end)
rank(0):publish("desk", desk)
rank(1):publish("scales", rank(1):spawn(function() return function(text) return #text end end))
job:listen()

local steady, uploader, downloader, asker = client {}, client {}, client {}, client {}
local scales, served, is_over = steady:lookup("scales"), 0, false
local load = async(function()
  while not is_over do
    expect_equal(steady:request(scales, "four"), 4)
    served = served + 1
  end
end)

--- Gives the client's peer and the server's, for a transfer between them.
local function introduce(user)
  local found = user:lookup("desk")
  user:request(found, user:spawn(function() return function() end end))
  return user:peer_of(found), rank(0):peer_of(desk.notes[#desk.notes])
end

-- With so small a chunk, it is far from done when its client dies.
local data, slowly = payload(1000000), { chunk = 4, max_memory = 4 }
local function kill_during(user, transfer)
  wait_until(function() return transfer:progress() > 0 end)
  user:kill()
  expect_error("peer_lost", transfer.wait, transfer)
end

local server, guest = introduce(uploader)
uploader:send_bulk(server, "up", data, slowly)
kill_during(uploader, rank(0):receive_bulk(guest, "up", #data))

server, guest = introduce(downloader)
downloader:receive_bulk(server, "down", #data)
kill_during(downloader, rank(0):send_bulk(guest, "down", data, slowly))

-- So large a message takes a transfer by itself, and is relayed to rank 1.
local large = asker:lookup("scales")
asker:spawn(function(self) self:send(large, payload(4200000)) end)
sleep(math.random() / 5000)
asker:kill()

local before = served
eventually(function() return served > before + 2 end)
is_over = true
load:wait()
server, guest = introduce(steady)
steady:send_bulk(server, "up", data)
expect(rank(0):receive_bulk(guest, "up", #data):wait() == data)
