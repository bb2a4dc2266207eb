-- The globals of a script's code. None reads the clock, an address or a file.

local base = require "base"
local checks = require "checks"
local wire = require "wire"

local function copy(from, into)
  into = into or {}
  for name, value in pairs(from) do into[name] = value end
  return into
end

local as_text, plain_format = base.as_text, string.format

local function without_addresses(value, ...)
  if type(value) == "table" or type(value) == "function" then value = as_text(value) end
  if select("#", ...) == 0 then return value end
  return value, without_addresses(...)
end

local function format(pattern, ...)
  if type(pattern) == "string" and pattern:find("%%[-%d]*p")
    and pattern:gsub("%%%%", ""):find("%%[-%d]*p") then
    base.refuse("%%p gives an address, which changes from run to run")
  end
  if select("#", ...) == 0 then return plain_format(pattern) end
  return plain_format(pattern, without_addresses(...))
end

--- What `pairs` and `next` go through. An object's own fields are not the script's.
local function contents(value)
  value = base.plain(value)
  local kind = base.kind_of(value)
  if kind then base.refuse("this %s has no items to go through", kind) end
  return value
end

--- A text of that size, in which few pieces are alike.
local function payload(size, salt)
  size, salt = base.size(size, "the size"), base.any_integer(salt or 0, "the salt")
  local filler, pieces = ("."):rep(499), {}
  for at = 0, size // 509 do
    pieces[at + 1] = string.pack("<i8i2", at + (salt << 32), 0) .. filler
  end
  return table.concat(pieces):sub(1, size)
end

--- `show_line` takes what `print` is given. `unknown` words the refusal of a missing name.
return function(verbs, seed, show_line, unknown)
  math.randomseed(seed)
  local globals = copy(verbs, copy(checks.verbs))
  globals.atom, globals.int64, globals.value = wire.atom, wire.int64, wire.value
  globals.payload = payload
  for name, verb in pairs(globals) do
    if type(verb) == "function" then globals[name] = base.exact(name, verb) end
  end
  for name in ("assert error getmetatable pcall rawequal rawget rawlen rawset select setmetatable "
    .. "tonumber type xpcall"):gmatch("%S+") do
    globals[name] = _G[name]
  end
  for name in ("math string table utf8"):gmatch("%S+") do globals[name] = copy(_G[name]) end
  globals.math.randomseed, globals.string.dump, globals.table.sort = nil, nil, base.sort
  globals.string.format, globals.tostring = format, as_text
  getmetatable("").__index = copy(globals.string)
  function globals.pairs(record) return base.pairs(contents(record)) end
  function globals.next(record, after) return base.next(contents(record), after) end
  function globals.ipairs(list) return ipairs(base.plain(list)) end
  function globals.print(...)
    local parts = table.pack(...)
    for at = 1, parts.n do parts[at] = as_text(parts[at]) end
    show_line(table.concat(parts, " "))
  end
  wire.globals = setmetatable(globals, {
    __index = function(_, name) base.refuse(unknown, base.show(name)) end,
  })
  return globals
end
