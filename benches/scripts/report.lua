-- Prints one line of JSON. Only replies that passed the script's check count toward the rate.
local threads = {}
function setup(thread) threads[#threads + 1] = thread end
function done(summary, latency)
  local good = threads[1]:get("good")
  print(string.format('{"per_s":%.1f,"bad":%d,"p50_ms":%.3f,"p99_ms":%.3f,"bytes":%.0f}',
    good / summary.duration * 1e6, summary.requests - good + summary.errors.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, summary.bytes / math.max(summary.requests, 1)))
end
