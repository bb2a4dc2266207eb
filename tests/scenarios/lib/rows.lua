-- A file that gains a row with each flush, for the scripts that break its writing.

local rows = {}

local width = 600

local function part(row, writer)
  local values = {}
  for i = 1, width // 3 do values[i] = row * 1000 + 3 * (i - 1) + writer end
  return values
end

function rows.create(job)
  local file = job:create_file("rows.h5", { aggregators = 3, window = 4096 })
  local blob = file:create_blob("/rows", { 0, width }, { extendible = true, chunk = { 2, 300 } })
  file:flush()
  return file, blob
end

--- Of three ranks.
function rows.append(file, blob, row)
  for writer = 0, 2 do
    blob:write(writer, { row, writer }, { 1, width // 3 }, part(row, writer), { 1, 3 })
  end
  file:flush()
end

--- The file has the rows that were flushed, or one more, each of them whole.
function rows.check(job, flushed)
  local file = job:open_file("rows.h5")
  local blob = file:open_blob("/rows")
  local count = blob:shape()[1]
  expect(count == flushed or count == flushed + 1)
  for row = 0, count - 1 do
    local expected = {}
    for at = 1, width do expected[at] = row * 1000 + at - 1 end
    expect_equal(blob:read(row % 3, { row, 0 }, { 1, width }), expected)
  end
  file:close()
end

return rows
