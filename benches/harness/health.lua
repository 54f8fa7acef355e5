-- For wrk: the least that a request can ask of the server.

wrk.path = "/healthz"
response = require("tally").count
