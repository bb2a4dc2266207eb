-- The verbs that break things. `--shrink` may leave out any of them, but none that mends.

local base = require "base"
local ranks = require "ranks"
local tasks = require "tasks"

local faults = { rank_verbs = {}, is_real = false }

local signals = { kill = 0, pause = 1, resume = 2 }

local function note(job, rank, text)
  tasks.act()
  host("note", { job = job.number, rank = rank and rank.number, kind = "fault", text = text })
end

local function is_allowed(job, rank, text)
  tasks.act()
  local named = rank and ("%s %s"):format(text, rank) or text
  if not host("allow", ("%s, at %s"):format(named, base.line())) then return false end
  note(job, rank, text)
  return true
end

function faults.apply(job, rule)
  ranks.host("rule", { job = job.number, rule = rule })
end

local function with_options(verb, given)
  local parts = {}
  for name, value in base.pairs(given) do
    parts[#parts + 1] = ("%s = %s"):format(name, base.show(value))
  end
  return ("%s { %s }"):format(verb, table.concat(parts, ", "))
end

local function need_datagrams(job, what)
  if not job.options.datagrams then
    base.refuse('%s needs a cluster with network = "datagram"', what)
  end
end

local network = {}

function network.faults(self, given)
  local job, member = self.job, ranks.member_of(self.job)
  local rule = base.options("faults", given, { drop = base.chance, duplicate = base.chance,
    reorder = base.chance, corrupt = base.chance, delay = base.time, from = member, to = member })
  for name in ("drop duplicate reorder corrupt"):gmatch("%S+") do
    if (rule[name] or 0) > 0 then need_datagrams(job, name) end
  end
  local text = with_options("faults", given or {})
  -- Those by chance count one by one, as they strike.
  if (rule.delay or 0) == 0 then
    note(job, nil, text)
  elseif not is_allowed(job, nil, text) then
    rule.delay = 0
  end
  rule.rule = "faults"
  faults.apply(job, rule)
end

local count = base.integer(1, math.maxinteger)

function network.drop(self, given)
  local job, member = self.job, ranks.member_of(self.job)
  local rule = base.options("drop", given, { nth = count, from = member, to = member,
    kind = base.one_of { message = 0, resend = 1, ack = 2 } })
  need_datagrams(job, "drop")
  if faults.is_real and not rule.from then
    base.refuse("drop without `from` cannot be had with --real, where each rank counts by itself")
  end
  rule.rule, rule.nth, rule.kind = "drop", rule.nth or 1, rule.kind or 0
  if is_allowed(job, nil, with_options("drop", given or {})) then faults.apply(job, rule) end
end

local function cut(self, verb, some, others)
  local job, member = self.job, ranks.member_of(self.job)
  local function side(value, name)
    return base.is_list(value) and base.list_of(member)(value, name) or { member(value, name) }
  end
  some = side(some, "the first side")
  local is_among = {}
  for _, each in ipairs(some) do is_among[each] = true end
  if others == nil then
    others = {}
    for each = 0, job.size - 1 do others[#others + 1] = not is_among[each] and each or nil end
  end
  others = side(others, "the second side")
  for _, each in ipairs(others) do
    if is_among[each] then base.refuse("rank %d is on both sides", each) end
  end
  if not is_allowed(job, nil, ("%s %s from %s"):format(verb, base.show(some), base.show(others)))
  then
    return
  end
  self.is_cut = true
  faults.apply(job, { rule = "cut", some = some, others = others })
  if verb == "partition" then faults.apply(job, { rule = "cut", some = others, others = some }) end
end

function network.partition(self, some, others) cut(self, "partition", some, others) end
function network.cut(self, from, to) cut(self, "cut", from, to) end

function network.heal(self)
  note(self.job, nil, "heal")
  self.is_cut = false
  faults.apply(self.job, { rule = "heal" })
end

function network.statistics(self)
  return base.statistics(host("counts", { job = self.job.number }))
end

faults.network_class = base.class("network", network)

local disk = {}

function disk.fail_write(self, given)
  local rule = base.options("fail_write", given, { nth = count, rank = ranks.member_of(self.job) })
  rule.rule, rule.nth, rule.rank = "fail_write", rule.nth or 1, rule.rank or 0
  if is_allowed(self.job, nil, with_options("fail_write", given or {})) then
    faults.apply(self.job, rule)
  end
end

function disk.fill(self, given)
  local rule = base.options("fill", given,
    { room = base.integer(0, math.maxinteger), rank = ranks.member_of(self.job) })
  rule.rule, rule.room = "fill", rule.room or 0
  if is_allowed(self.job, nil, with_options("fill", given or {})) then
    faults.apply(self.job, rule)
  end
end

function disk.free(self)
  note(self.job, nil, "free the disk")
  faults.apply(self.job, { rule = "free" })
end

faults.disk_class = base.class("disk", disk)

local function signal(rank, name)
  if name ~= "resume" then
    ranks.keep_answers(rank)
  elseif not rank.has_left and not rank.ending then
    rank.last = false
  end
  rank.is_paused = name == "pause"
  host("signal", { job = rank.job.number, rank = rank.number, signal = signals[name] })
end

function faults.rank_verbs.kill(rank)
  if not is_allowed(rank.job, rank, "kill") then return end
  ranks.take_events()
  if rank.ending then return end
  rank.job.has_killed = true
  signal(rank, "kill")
  ranks.close(rank, base.failure("killed", ("%s was killed"):format(rank)))
end

function faults.rank_verbs.pause(rank)
  if is_allowed(rank.job, rank, "pause") and not rank.ending then signal(rank, "pause") end
end

function faults.rank_verbs.resume(rank)
  if not rank.is_paused then return end
  note(rank.job, rank, "resume")
  signal(rank, "resume")
end

return faults
