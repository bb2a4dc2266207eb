-- The verbs of HDF5 files. A collective one is called once, and runs on every rank that lives.

local base = require "base"
local ranks = require "ranks"
local tasks = require "tasks"

local verbs = {}

local made = 0
local extents = base.list_of(base.integer(0, math.maxinteger))
local numbers = base.list_of(base.typed "number")

local function next_id()
  made = made + 1
  return made
end

local function on_all_ranks(job, verb, fields, text)
  local all = {}
  for number, rank in base.pairs(job.ranks) do
    all[number] = ranks.command(rank, verb, fields, text)
  end
  tasks.join(all)
end

local function on_one_rank(self, rank, verb, fields)
  ranks.check_life(self, self.job)
  fields.blob = self.id
  rank = self.job.ranks[ranks.member_of(self.job)(rank, "the rank")]
  return ranks.command(rank, verb, fields, ("%s %s"):format(verb, base.show(self.name))):wait()
end

local blob = {}

function blob.write(self, rank, start, count, values, stride)
  on_one_rank(self, rank, "write", { start = extents(start, "the start"),
    count = extents(count, "the count"), numbers = numbers(values, "the values"),
    stride = extents(stride or {}, "the stride") })
end

function blob.read(self, rank, start, count)
  local fields = { start = extents(start, "the start"), count = extents(count, "the count") }
  local elements = 1.0
  for _, length in ipairs(fields.count) do elements = elements * length end
  fields.elements = base.size(elements, "the number of elements")
  return on_one_rank(self, rank, "read", fields)
end

function blob.shape(self, rank)
  return on_one_rank(self, rank or 0, "shape", {})
end

local blob_class = base.class("blob", blob)
local file = {}

local function on_file(self, verb, fields, text)
  ranks.check_life(self, self.job)
  fields.file = self.id
  on_all_ranks(self.job, verb, fields, text)
end

local function open_blob(self, name, fields)
  fields.name, fields.blob = base.text(name, "the name"), next_id()
  on_file(self, "open_blob", fields, ("open %s"):format(base.show(name)))
  return setmetatable({ job = self.job, life = self.life, id = fields.blob, name = name },
    blob_class)
end

function file.create_blob(self, name, shape, options)
  local fields = base.options("create_blob", options, { extendible = base.flag, chunk = extents,
    gzip = base.integer(0, 9), fill = base.typed "number" })
  fields.shape = extents(shape, "the shape")
  return open_blob(self, name, fields)
end

function file.open_blob(self, name) return open_blob(self, name, {}) end
function file.synchronize(self) on_file(self, "synchronize", {}, "synchronize") end
function file.flush(self) on_file(self, "flush", {}, "flush") end
function file.close(self) on_file(self, "close_file", {}, "close the file") end

local file_class = base.class("file", file)

local function open_file(job, verb, name, options, flag)
  if not base.text(name, "the name"):match("^[^/\0]+$") then
    base.refuse("a file is in the run's own folder, so its name is not %s", base.show(name))
  end
  local fields = base.options(verb, options,
    { [flag] = base.flag, aggregators = base.integer(0, job.size), window = base.size })
  fields.path, fields.is_new, fields.file = name, verb == "create_file", next_id()
  on_all_ranks(job, "open_file", fields, ("%s %s"):format(verb, base.show(name)))
  return setmetatable({ job = job, life = job.life, id = fields.file }, file_class)
end

function verbs.create_file(job, name, options)
  return open_file(job, "create_file", name, options, "overwrite")
end

function verbs.open_file(job, name, options)
  return open_file(job, "open_file", name, options, "append")
end

return { job_verbs = verbs }
