-- Each call counts as activity and against its token's rate, and looks for the caller's notices.
-- They stay in Redis unless `collects`.
-- Returns {1 if over the rate, Redis's epoch, notices, mail: 1 if flagged, -1 if that is not known}.
local active, notices, epoch, rate, worked, mail, callers = unpack(KEYS)
local idle_ms, collects, most_calls = ARGV[1], ARGV[2] == '1', tonumber(ARGV[3])
local works_ms, listed_as = tonumber(ARGV[4]), ARGV[5]
-- include: clock

local calls = most_calls > 0 and redis.call('INCR', rate) or 0
if calls == 1 then redis.call('PEXPIRE', rate, 1000) end
redis.call('PEXPIRE', active, idle_ms)
if works_ms > 0 then redis.call('SET', worked, '1', 'PX', works_ms) end
if listed_as ~= '' then
  redis.call('ZREMRANGEBYSCORE', callers, 0, now - idle_ms)
  redis.call('ZADD', callers, now, listed_as)
  redis.call('PEXPIRE', callers, idle_ms)
end
-- The epoch is new whenever Redis has been wiped. It is the time of the first call since, in ms.
local since = redis.call('SET', epoch, now, 'NX', 'GET') or tostring(now)
local over = calls > most_calls
if over then return {1, since, {}, 0} end
local found = collects and redis.call('LPOP', notices, 20) or redis.call('LRANGE', notices, 0, 19)

-- The first flag says that the set has been filled; the rest are the caller's.
local flags = redis.call('SMISMEMBER', mail, '', unpack(ARGV, 6))
local has_mail = flags[1] - 1
for i = 2, #flags do
  if flags[i] == 1 then has_mail = 1 end
end
return {0, since, found, has_mail}
