-- What the scripts for wrk share: it counts answers by status, and ends by printing a line of JSON.

local tally, threads = {}, {}
-- Global, so that done() can fetch it from each thread.
statuses = {}

function tally.lines_of(path)
  local lines = {}
  for line in io.lines(path) do
    table.insert(lines, line)
  end
  return lines
end

function tally.count(status)
  local key = tostring(status)
  statuses[key] = (statuses[key] or 0) + 1
end

function setup(thread)
  table.insert(threads, thread)
end

function done(summary, latency)
  local counts, errors = {}, summary.errors
  for _, thread in ipairs(threads) do
    for status, count in pairs(thread:get("statuses")) do
      table.insert(counts, string.format("[%s, %d]", status, count))
    end
  end
  print(string.format(
    '{"seconds": %f, "median_ms": %f, "p99_ms": %f, "socket_errors": %d, "statuses": [%s]}',
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.timeout, table.concat(counts, ", ")
  ))
end

return tally
