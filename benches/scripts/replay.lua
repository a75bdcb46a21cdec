-- Sends requests picked at random from a file, where NUL separates them. A good reply holds the text given.
local requests, expected = {}, nil
good = 0
function init(args)
  for request in io.open(args[1]):read("*a"):gmatch("%Z+") do requests[#requests + 1] = request end
  expected = args[2]
  math.randomseed(os.time())
end
function request() return requests[math.random(#requests)] end
function response(status, _, body)
  if status == 200 and body:find(expected, 1, true) then good = good + 1 end
end
dofile(os.getenv("REPORT_SCRIPT"))
