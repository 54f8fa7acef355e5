-- For wrk, on one thread: asks about stored patients in turn, and records each visit once its answer has come.
-- Arguments: a file with one question a line, one with records, the start of each patient's path,
-- the number of patients, the stride between one and the next, and the turn to start from.

local tally = require("tally")
local questions, records, prefix, patients, stride, turn
local open_visits = {}
local headers = { ["Content-Type"] = "application/json" }

function init(arguments)
  questions, records, prefix = tally.lines_of(arguments[1]), tally.lines_of(arguments[2]), arguments[3]
  patients, stride, turn = tonumber(arguments[4]), tonumber(arguments[5]), tonumber(arguments[6])
end

function request()
  local visit = table.remove(open_visits)
  if visit then
    return wrk.format("PATCH", visit, headers, records[math.random(#records)])
  end
  turn = turn + 1
  local patient = turn * stride % patients
  -- wrk does not say which request an answer belongs to, but the server repeats this header.
  local named = { ["Content-Type"] = "application/json", ["X-Request-Id"] = tostring(patient) }
  return wrk.format("POST", prefix .. patient .. "/recommendations", named, questions[turn % #questions + 1])
end

function response(status, answer_headers, body)
  tally.count(status)
  if status == 201 then
    table.insert(open_visits, prefix .. answer_headers["x-request-id"] .. "/visits/" .. body:match('"visit":(%d+)'))
  end
end
