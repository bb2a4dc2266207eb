-- What every module needs: repeatable order, values as text, and the checks on a verb's arguments.

local base = {}

local type_order = { boolean = 1, number = 2, string = 3, table = 4 }

--- Ends the run. `verdict` is 1 for a failure and 2 for a script that cannot run. Each interpreter
--- sets it, and no pcall undoes it.
base.conclude = nil

--- The line that has started the running code. A tail call leaves no frame of the script to ask.
base.origin = nil

--- The script's "FILE:LINE".
function base.line()
  return script_line() or base.origin or nil
end

function base.fail(message, where)
  base.conclude(1, message, where or base.line())
end

function base.refuse(format, ...)
  base.conclude(2, format:format(...), base.line())
end

--- What a script's object is, such as "actor". Nil for any other value.
function base.kind_of(value)
  local meta = getmetatable(value)
  return type(value) == "table" and meta and meta.kind or nil
end

--- A merge sort. Lua's own picks pivots by the clock.
function base.sort(list, is_before)
  is_before = is_before or function(one, other) return one < other end
  local size, width = #list, 1
  while width < size do
    for first = 1, size - width, 2 * width do
      local left = table.move(list, first, first + width - 1, 1, {})
      local from, other, last = 1, first + width, math.min(first + 2 * width - 1, size)
      for to = first, last do
        if from > width then break end
        if other <= last and is_before(list[other], left[from]) then
          list[to], other = list[other], other + 1
        else
          list[to], from = left[from], from + 1
        end
      end
    end
    width = 2 * width
  end
end

local function sort_key(key)
  if type(key) == "number" or type(key) == "string" then return key end
  if type(key) ~= "boolean" and not base.kind_of(key) then
    base.refuse("a table whose key is a %s has no repeatable order", type(key))
  end
  return tostring(key)
end

local function is_key_before(one, other)
  if type(one) ~= type(other) then
    return (type_order[type(one)] or 5) < (type_order[type(other)] or 5)
  end
  return sort_key(one) < sort_key(other)
end

--- Lua's own order changes from one process to the next.
function base.keys(record)
  local keys = {}
  for key in next, record do keys[#keys + 1] = key end
  base.sort(keys, is_key_before)
  return keys
end

function base.next(record, after)
  local least
  for key in next, record do
    if (after == nil or is_key_before(after, key)) and (least == nil or is_key_before(key, least))
    then
      least = key
    end
  end
  if least == nil then return nil end
  return least, record[least]
end

--- The items of an inbox or an actor's notes, or else the value itself.
function base.plain(value)
  return base.kind_of(value) == "list" and getmetatable(value).items(value) or value
end

function base.pairs(record)
  record = base.plain(record)
  if type(record) ~= "table" then error("pairs takes a table, not " .. type(record), 2) end
  local meta = getmetatable(record)
  if meta and meta.__pairs then return meta.__pairs(record) end
  local keys, at = base.keys(record), 0
  return function()
    repeat at = at + 1 until keys[at] == nil or record[keys[at]] ~= nil
    if keys[at] ~= nil then return keys[at], record[keys[at]] end
  end
end

function base.is_list(value)
  if type(value) ~= "table" or base.kind_of(value) then return false end
  local count = 0
  for _ in next, value do count = count + 1 end
  for at = 1, count do
    if rawget(value, at) == nil then return false end
  end
  return true
end

local function show_table(value, depth)
  if depth > 3 then return "{...}" end
  local parts, is_list = {}, base.is_list(value)
  for _, key in ipairs(is_list and value or base.keys(value)) do
    if #parts == 12 then
      parts[13] = is_list and ("... %d in all"):format(#value) or "..."
      break
    end
    parts[#parts + 1] = is_list and base.show(key, depth + 1)
      or ("[%s] = %s"):format(base.show(key, depth + 1), base.show(value[key], depth + 1))
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

--- Short, on one line, and with no address.
function base.show(value, depth)
  if base.kind_of(value) == "list" then value = getmetatable(value).known(value) end
  if type(value) == "string" then
    local text = ("%q"):format(value:sub(1, 60)):gsub("\\\n", "\\n")
    return #value > 60 and ("%s... %d bytes"):format(text, #value) or text
  end
  if type(value) == "function" then return "function" end
  if type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return tostring(value)
  end
  return show_table(value, depth or 0)
end

--- As `tostring`, with no address.
function base.as_text(value)
  return type(value) == "string" and value or base.show(value)
end

function base.show_all(...)
  local parts = table.pack(...)
  for at = 1, parts.n do parts[at] = base.show(parts[at]) end
  return table.concat(parts, ", ")
end

local function list_of(names)
  return table.concat(base.keys(names), ", ")
end

local function refuse_extras(verb, most, ...)
  for at = most + 1, select("#", ...) do
    local extra = select(at, ...)
    if extra ~= nil then
      base.refuse("%s takes %s argument%s, but is also given %s", verb,
        most == 0 and "no" or "at most " .. most, most == 1 and "" or "s", base.show(extra))
    end
  end
end

--- Gives a function that refuses more arguments than `code` names, apart from the first `own`.
function base.exact(verb, code, own)
  local shape = debug.getinfo(code, "u")
  if shape.isvararg then return code end
  own = own or 0
  local most = math.max(shape.nparams - own, 0)
  return function(...)
    if select("#", ...) > own + most then refuse_extras(verb, most, select(own + 1, ...)) end
    return code(...)
  end
end

local statistics_class = {
  __index = function(self, name)
    base.refuse("there is no counter %s; there are %s", base.show(name), list_of(self))
  end,
}

--- A copy of that record, which refuses a name that it lacks.
function base.statistics(record)
  local copy = {}
  for name, count in next, record do copy[name] = count end
  return setmetatable(copy, statistics_class)
end

--- Whether the function at that level of its caller's stack is one of these modules'.
function base.is_module(level)
  local frame = debug.getinfo(level + 1, "S")
  return frame ~= nil and frame.source:find("^=%a") ~= nil
end

--- The metatable of a kind of object. A name that is neither a field nor a method is refused.
function base.class(kind, methods, describe)
  local checked = {}
  for name, method in pairs(methods) do
    local exact = base.exact(name, method, 1)
    checked[name] = function(self, ...)
      if base.kind_of(self) ~= kind then
        base.refuse("write %s:%s(...), with a colon", kind, name)
      end
      return exact(self, ...)
    end
  end
  return {
    kind = kind,
    __name = kind,
    __tostring = describe or function() return kind end,
    __index = function(_, name)
      return checked[name]
        or base.refuse("%s has no %s; it has %s", kind, base.show(name), list_of(methods))
    end,
    __newindex = function(self, name, value)
      if not base.is_module(2) then
        base.refuse("a script cannot set %s of this %s", base.show(name), kind)
      end
      rawset(self, name, value)
    end,
  }
end

local error_class = {
  kind = "error",
  __tostring = function(self) return ("%s (%s)"):format(self.message, self.code) end,
  __index = function(_, name)
    if name == "where" then return nil end
    base.refuse("error has no %s; it has code, message", base.show(name))
  end,
}

--- What a failed operation raises.
function base.failure(code, message)
  return setmetatable({ code = code, message = message }, error_class)
end

-- Each check below takes a value and its name, and gives the value or refuses it.

function base.typed(wanted)
  return function(value, name)
    if (base.kind_of(value) or type(value)) == wanted then return value end
    base.refuse("%s must be of the type %s, but is %s", name, wanted, base.show(value))
  end
end

base.text, base.flag, base.code = base.typed "string", base.typed "boolean", base.typed "function"

function base.integer(least, most)
  return function(value, name)
    local whole = type(value) == "number" and math.tointeger(value)
    if whole and whole >= least and whole <= most then return whole end
    base.refuse("%s must be an integer from %d to %d, but is %s", name, least, most,
      base.show(value))
  end
end

base.any_integer = base.integer(math.mininteger, math.maxinteger)
--- Of bytes or elements that a script holds.
base.size = base.integer(0, 1 << 28)

function base.chance(value, name)
  if type(value) == "number" and value >= 0 and value <= 1 then return value + 0.0 end
  base.refuse("%s must be a chance from 0 to 1, but is %s", name, base.show(value))
end

function base.one_of(choices)
  return function(value, name)
    if choices[value] ~= nil then return choices[value] end
    base.refuse("%s must be one of %s, but is %s", name, list_of(choices), base.show(value))
  end
end

function base.list_of(check)
  return function(value, name)
    value = base.plain(value)
    if not base.is_list(value) then
      base.refuse("%s must be a list, but is %s", name, base.show(value))
    end
    local all = {}
    for at, each in ipairs(value) do all[at] = check(each, "each of " .. name) end
    return all
  end
end

local units = { ns = 1, us = 1e3, ms = 1e6, s = 1e9, min = 60e9, h = 3600e9 }

--- Gives nanoseconds.
function base.time(value, name)
  local number, unit = value, "s"
  if type(value) == "string" then
    number, unit = value:lower():match("^%s*([%d.]+)%s*(%a+)%s*$")
    number = tonumber(number)
  end
  local time = type(number) == "number" and units[unit] and number * units[unit]
  if time and time >= 0 and time <= 1e18 then return math.floor(time + 0.5) end
  base.refuse('%s must be a time below 30 years, such as "10ms" or a number of seconds, but is %s',
    name, base.show(value))
end

--- Checks a table of options against `known`, which has a check for each name.
function base.options(verb, given, known)
  if given == nil then return {} end
  if type(given) ~= "table" or base.kind_of(given) then
    base.refuse("%s takes a table of options, but is given %s", verb, base.show(given))
  end
  local all = {}
  for name, value in base.pairs(given) do
    if not known[name] then
      base.refuse("%s has no option %s; it has %s", verb, base.show(name), list_of(known))
    end
    all[name] = known[name](value, name)
  end
  return all
end

return base
