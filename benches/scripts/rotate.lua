-- Spends each refresh token of a file once. Its successor joins the queue, and is good only if it is new.
local queue, spent, head, client = {}, {}, 0, nil
good = 0
function init(args)
  for token in io.lines(args[1]) do queue[#queue + 1] = token end
  client = args[2]
end
function request()
  head = head + 1
  return wrk.format("POST", nil, { ["Content-Type"] = "application/x-www-form-urlencoded" },
    "grant_type=refresh_token&client_id=" .. client .. "&refresh_token=" .. (queue[head] or "none"))
end
function response(status, _, body)
  local token = status == 200 and body:match('"refresh_token":%s*"([^"]+)"')
  if token and not spent[token] then
    good, spent[token], queue[#queue + 1] = good + 1, true, token
  end
end
dofile(os.getenv("REPORT_SCRIPT"))
