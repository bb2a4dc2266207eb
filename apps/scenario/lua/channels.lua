-- The verbs of tagged messages, channels and bulk transfers.

local actors = require "actors"
local base = require "base"
local ranks = require "ranks"
local tasks = require "tasks"
local wire = require "wire"

local verbs = {}

function verbs.inbox(rank, tag)
  if not rank.inboxes[base.text(tag, "the tag")] then
    local opening = ranks.command(rank, "inbox", { tag = tag })
    rank.inboxes[tag] = ranks.new_list(rank, ("inbox %s"):format(base.show(tag)), opening.serial)
    opening:wait()
  end
  return rank.inboxes[tag]
end

local function tagged(tag, value, ...)
  if select("#", ...) > 0 then
    base.refuse("a tagged message has one value, but is also given %s", base.show_all(...))
  end
  if value == nil then base.refuse("a message needs a tag and a value") end
  return { tag = base.text(tag, "the tag"), value = wire.pack(value) }
end

function verbs.send(rank, peer, ...)
  if base.kind_of(peer) == "actor" then return actors.send(rank, peer, ...) end
  local fields = tagged(...)
  fields.peer = ranks.peer(rank, peer)
  return actors.one_way(ranks.command(rank, "send", fields,
    ("send %s to rank %d"):format(base.show_all(...), fields.peer)))
end

local channel = {}

function channel.send(self, target, ...)
  ranks.check_life(self, self.rank.job)
  local fields = base.kind_of(target) == "actor"
    and { target = actors.target(self.rank, target), values = actors.message(...) }
    or tagged(target, ...)
  fields.channel = self.id
  return ranks.command(self.rank, "send_on_channel", fields,
    ("send %s on the %s"):format(base.show_all(target, ...), self))
end

function channel.close(self)
  ranks.check_life(self, self.rank.job)
  ranks.command(self.rank, "close_channel", { channel = self.id },
    ("close the %s"):format(self)):wait()
end

function channel.statistics(self)
  ranks.check_life(self, self.rank.job)
  return base.statistics(ranks.ask(self.rank, self.id))
end

local channel_class = base.class("channel", channel,
  function(self) return ("channel to rank %d"):format(self.peer) end)

local channel_options = {
  type = base.text,
  deadline = base.time,
  after_handler = function(value, name) return base.flag(value, name) and 1 or 0 end,
}
for name in ("priority rate credit queue window window_bytes retries"):gmatch("%S+") do
  channel_options[name] = base.any_integer
end

function verbs.open_channel(rank, peer, options)
  peer = ranks.peer(rank, peer)
  local attributes = base.options("open_channel", options, channel_options)
  local fields = { peer = peer, type = attributes.type or "ack", attributes = attributes }
  attributes.type = nil
  local opening = ranks.command(rank, "open_channel", fields,
    ("open a channel to rank %d"):format(peer))
  local is_open, cause = opening:result()
  if not is_open and cause.code == "invalid_argument" then base.refuse("%s", cause.message) end
  if not is_open then error(cause, 0) end
  local made = setmetatable({ rank = rank, peer = peer, id = opening.serial, life = rank.job.life },
    channel_class)
  table.insert(rank.subjects, made.id)
  return made
end

function verbs.refuse_channels(rank, reason)
  ranks.command(rank, "refuse_channels", { reason = base.text(reason, "the reason") }):wait()
end

local transfer_class = tasks.operation_class("transfer", {
  progress = function(self)
    ranks.check_life(self, self.rank.job)
    local now = ranks.ask(self.rank, self.serial) or { done = 0, total = 0 }
    return now.done, now.total
  end,
  cancel = function(self)
    if self:done() then return end
    ranks.command(self.rank, "cancel", { transfer = self.serial }, "cancel a transfer"):wait()
  end,
})

local function start_transfer(rank, verb, peer, tag, fields)
  fields.peer, fields.tag = ranks.peer(rank, peer), base.text(tag, "the tag")
  local made = ranks.command(rank, verb, fields,
    ("%s %s with rank %d"):format(verb, base.show(tag), fields.peer), transfer_class)
  made.rank, made.life = rank, rank.job.life
  table.insert(rank.subjects, made.serial)
  return made
end

function verbs.send_bulk(rank, peer, tag, data, options)
  local fields = base.options("send_bulk", options, { chunk = base.size, max_memory = base.size })
  fields.data = base.text(data, "the data")
  return start_transfer(rank, "send_bulk", peer, tag, fields)
end

function verbs.receive_bulk(rank, peer, tag, size)
  return start_transfer(rank, "receive_bulk", peer, tag, { size = base.size(size, "the size") })
end

return { rank_verbs = verbs }
