-- The script's line to each rank: commands, questions, and the lists that ranks add to.

local base = require "base"
local tasks = require "tasks"
local wire = require "wire"

local ranks = {}

--- By serial, which the rank knows as an id.
local lists = {}

--- Deals with one event of a rank or a job. The module of jobs sets it.
ranks.on_event = nil

--- Takes those that have come, with no wait. Only real ranks go on while the script runs.
function ranks.take_events()
  for _, event in ipairs(host("events")) do ranks.on_event(event) end
end

--- Calls C++, and refuses what that does.
function ranks.host(name, given)
  local answer, complaint = host(name, given)
  if complaint then base.refuse("%s", complaint) end
  return answer
end

function ranks.note(rank, kind, text)
  host("note", { job = rank.job.number, rank = rank.number, kind = kind, text = text })
end

--- Gives a check for a rank of that job, or its number. The check gives the number.
function ranks.member_of(job)
  return function(value, name)
    if base.kind_of(value) == "rank" and value.job == job then return value.number end
    local number = type(value) == "number" and math.tointeger(value)
    if number and number >= 0 and number < job.size then return number end
    base.refuse("%s is %s, but the job has the ranks 0 to %d", name, base.show(value), job.size - 1)
  end
end

--- For an object that was made before a restart.
function ranks.check_life(object, job)
  if object.life ~= job.life then
    base.refuse("this %s is of a job that has been restarted, or of another", base.kind_of(object))
  end
end

--- Gives the number of a rank of that rank's job, or of what its `peer_of` has given.
function ranks.peer(rank, value)
  if base.kind_of(value) ~= "peer" then return ranks.member_of(rank.job)(value, "the peer") end
  ranks.check_life(value, rank.job)
  if value.rank ~= rank then base.refuse("this peer is one of %s, not of %s", value.rank, rank) end
  return value.number
end

--- Starts a verb on a rank, and gives its operation. Without `text`, the run's events leave it out.
function ranks.command(rank, verb, fields, text, class)
  tasks.act()
  if rank.job.options.name then base.refuse("the ranks of an application take no %s", verb) end
  for _, name in ipairs { "code", "value", "values" } do
    wire.each_actor(fields[name], function(actor) ranks.check_life(actor, rank.job) end)
  end
  local made = tasks.begin(("%s on %s"):format(text or verb, rank), class)
  if text then ranks.note(rank, "step", text) end
  made.text = text or false
  if rank.ending then
    tasks.settle(made, false, rank.ending)
  else
    fields.job, fields.rank = rank.job.number, rank.number
    fields.verb, fields.id = verb, made.serial
    rank.pending[made.serial] = made
    host("command", fields)
  end
  return made
end

function ranks.finish(rank, event)
  local finished = rank.pending[event.id]
  if not finished then return end
  rank.pending[event.id] = nil
  if event.failure then
    local cause = base.failure(event.failure.code, event.failure.message)
    ranks.note(rank, "step", ("%s fails: %s"):format(finished.text or finished.what, cause))
    return tasks.settle(finished, false, cause)
  end
  local values = table.pack(wire.unpack_all(event.values))
  if finished.text and values.n > 0 then
    ranks.note(rank, "step",
      ("%s gives %s"):format(finished.text, base.show_all(table.unpack(values, 1, values.n))))
  end
  tasks.settle(finished, true, table.unpack(values, 1, values.n))
end

--- Fails all that is pending there, and all that follows.
function ranks.close(rank, cause)
  rank.ending = rank.ending or cause
  for _, each in base.pairs(rank.pending) do tasks.settle(each, false, rank.ending) end
  rank.pending = {}
end

--- `subject` is "statistics", "lost_ranks", or the id of a channel or a transfer.
function ranks.try_to_ask(rank, subject)
  local is_id = type(subject) == "number"
  return (host("ask", { job = rank.job.number, rank = rank.number,
    about = is_id and "part" or subject, id = is_id and subject or nil }))
end

--- Keeps all of its answers, for a rank that is about to give no more.
function ranks.keep_answers(rank)
  if rank.last or rank.ending then return end
  local all = {}
  for _, subject in ipairs(rank.subjects) do all[subject] = ranks.try_to_ask(rank, subject) end
  if all.statistics and all.lost_ranks then rank.last = all end
end

--- Needs no wait. Gives nil only for a transfer that the rank has not begun.
function ranks.ask(rank, subject)
  if rank.last then return rank.last[subject] end
  local answer = ranks.try_to_ask(rank, subject)
  if answer then return answer end
  ranks.take_events()
  if rank.last then return rank.last[subject] end
  if type(subject) == "number" and ranks.try_to_ask(rank, "statistics") then return nil end
  base.refuse("%s has ended by itself, and has left no statistics%s", rank,
    rank.ending and ": " .. tostring(rank.ending) or "")
end

--- Waits until the list has all that its rank has seen by now.
local function catch_up(list)
  local rank = list.rank
  if rank and list.life == rank.job.life and not rank.is_paused and tasks.may_wait()
    and not tasks.is_polling() then
    ranks.command(rank, "sync", {}):result()
  end
  return list.items
end

local list_class = base.class("list", {
  sender = function(self, at) return self[at] ~= nil and self.senders[at] or nil end,
}, base.show)
local find_method = list_class.__index
list_class.items = catch_up
function list_class.known(self) return self.items end
function list_class.__len(self) return #catch_up(self) end
function list_class.__newindex() base.refuse("only its rank adds to this list") end

function list_class.__index(self, key)
  if type(key) ~= "number" then return find_method(self, key) end
  return (self.items[key] == nil and catch_up(self) or self.items)[key]
end

function ranks.new_list(rank, name, id)
  local made = setmetatable({ rank = rank or false, life = rank and rank.job.life or false,
    name = name, items = {}, senders = {} }, list_class)
  if id then lists[id] = made end
  return made
end

function ranks.add_item(rank, list, packed, sender)
  list = type(list) == "number" and lists[list] or list
  local value, at = wire.unpack(packed), #list.items + 1
  list.items[at], list.senders[at] = value ~= nil and value, sender
  ranks.note(rank, "step", ("%s gets %s"):format(list.name, base.show(value)))
end

return ranks
