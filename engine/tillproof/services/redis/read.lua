-- What some keys of one database hold. ARGV is the database's number, and then the keys.
redis.call('SELECT', ARGV[1])
local found = {}
for index = 2, #ARGV do
  local key = ARGV[index]
  local kind, members, groups = redis.call('TYPE', key).ok, {}, {}
  local function add(member, value)
    members[#members + 1] = member
    members[#members + 1] = value
  end
  if kind == 'string' then
    add('', redis.call('GET', key))
  elseif kind == 'hash' then
    members = redis.call('HGETALL', key)
  elseif kind == 'zset' then
    members = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  elseif kind == 'list' then
    for place, value in ipairs(redis.call('LRANGE', key, 0, -1)) do add(tostring(place), value) end
  elseif kind == 'set' then
    for _, member in ipairs(redis.call('SMEMBERS', key)) do add(member, '') end
  elseif kind == 'stream' then
    for _, entry in ipairs(redis.call('XRANGE', key, '-', '+')) do add(entry[1], table.concat(entry[2], ' ')) end
    for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do groups[#groups + 1] = {group[2], group[8], group[6]} end
  elseif kind ~= 'none' then
    add('', redis.call('DUMP', key))
  end
  if kind ~= 'none' then found[#found + 1] = {key, kind, redis.call('PEXPIRETIME', key), members, groups} end
end
return found
