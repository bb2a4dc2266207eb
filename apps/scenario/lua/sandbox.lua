-- The globals of a script's code. None reads the clock, an address or a file.

local base = require "base"
local checks = require "checks"
local wire = require "wire"

local function copy(from, into)
  into = into or {}
  for name, value in pairs(from) do into[name] = value end
  return into
end

local function as_text(value)
  return type(value) == "string" and value or base.show(value)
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
  for name in ("assert error getmetatable pcall rawequal rawget rawlen rawset select setmetatable "
    .. "tonumber type xpcall"):gmatch("%S+") do
    globals[name] = _G[name]
  end
  for name in ("math string table utf8"):gmatch("%S+") do globals[name] = copy(_G[name]) end
  globals.math.randomseed, globals.string.dump, globals.table.sort = nil, nil, base.sort
  globals.pairs, globals.next, globals.tostring = base.pairs, base.next, as_text
  globals.atom, globals.int64, globals.value = wire.atom, wire.int64, wire.value
  globals.payload = payload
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
