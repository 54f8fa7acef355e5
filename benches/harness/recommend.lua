-- For wrk, on one thread: asks for one new patient's recommendation a request.
-- Arguments: a file with one question a line, and the start of each patient's path.

local tally = require("tally")
local questions, prefix, sent = nil, nil, 0
local headers = { ["Content-Type"] = "application/json" }

function init(arguments)
  questions, prefix = tally.lines_of(arguments[1]), arguments[2]
end

function request()
  sent = sent + 1
  return wrk.format("POST", prefix .. sent .. "/recommendations", headers, questions[sent % #questions + 1])
end

response = tally.count
