-- For wrk: asks for one new patient's recommendation a request, and ends by printing a line of JSON.
-- Arguments: the start of each patient's path, and a file with one request body a line.

local threads, bodies, prefix, sent = {}, {}, nil, 0
local headers = { ["Content-Type"] = "application/json" }
-- Global, so that done() can fetch it from each thread.
statuses = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("thread_number", #threads)
end

function init(arguments)
  prefix = arguments[1] .. "-" .. thread_number .. "-"
  for line in io.lines(arguments[2]) do
    table.insert(bodies, line)
  end
end

function request()
  sent = sent + 1
  return wrk.format("POST", prefix .. sent .. "/recommendations", headers, bodies[sent % #bodies + 1])
end

function response(status)
  local key = tostring(status)
  statuses[key] = (statuses[key] or 0) + 1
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
