-- Undoes one attempt to acquire: takes it out of the line, and gives back what it was granted.
-- include: leases

redis.call('SET', WAKE .. asked.id .. ':withdrawn', '1', 'PX', 10000)
local place = redis.call('HGET', waiters, asked.id)
if place then
  redis.call('HDEL', waiters, asked.id)
  wake(cjson.decode(place).targets)
end
local granted = {}
for _, lease in ipairs(all_in_force()) do
  if lease.attempt == asked.id then granted[#granted + 1] = lease end
end
free(granted)
return answer({})
