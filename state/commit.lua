#!lua
-- The all-or-nothing commit. Redis does not undo a script that fails, so every check comes before
-- the first write. The first line makes Redis refuse the whole script when its memory is full.
local meta, offsets, versions, states, marks, turn = unpack(KEYS)

local next_arg = 1
local function take()
  next_arg = next_arg + 1
  return ARGV[next_arg - 1]
end

-- A list is its length and then its items. This gives the index of its first and last.
local function take_list()
  local length = tonumber(take())
  next_arg = next_arg + length
  return next_arg - length, next_arg - 1
end

-- `unpack` fails at 8,000 values, so long lists go to Redis in slices.
local SLICE = 1000
local function call_sliced(command, key, first, last)
  for from = first, last, SLICE do
    redis.call(command, key, unpack(ARGV, from, math.min(from + SLICE - 1, last)))
  end
end

local function still_hold(key, first, last, first_expected)
  for from = first, last, SLICE do
    local found = redis.call('HMGET', key, unpack(ARGV, from, math.min(from + SLICE - 1, last)))
    for i = 1, #found do
      if (found[i] or '') ~= ARGV[first_expected + from - first + i - 1] then return false end
    end
  end
  return true
end

local format, worker, generation, version, mark = take(), take(), take(), take(), take()
local first_source, last_source = take_list()
local first_read_offset = take_list()
local first_name, last_name = take_list()
local first_read_version = take_list()
-- The first of those lines are written, and any others only checked.
local first_state, last_state = take_list()
local last_written = first_name + last_state - first_state

local turn_holder = redis.call('GET', turn)
if turn_holder and turn_holder ~= worker then return 'another worker has the turn' end
if redis.call('HGET', meta, 'format') ~= format then return 'the format changed' end
if redis.call('HGET', meta, 'generation') ~= generation then return 'the settings changed' end
if not still_hold(offsets, first_source, last_source, first_read_offset) then
  return 'the offsets moved'
end
if not still_hold(versions, first_name, last_name, first_read_version) then
  return 'a line changed'
end

for from = first_name, last_written, SLICE do
  local new_versions, new_states, n = {}, {}, 0
  for i = from, math.min(from + SLICE - 1, last_written) do
    new_versions[n + 1], new_versions[n + 2] = ARGV[i], version
    new_states[n + 1], new_states[n + 2] = ARGV[i], ARGV[first_state + i - first_name]
    n = n + 2
  end
  redis.call('HSET', versions, unpack(new_versions))
  redis.call('HSET', states, unpack(new_states))
end
if mark == '1' then call_sliced('SADD', marks, first_name, last_name) end
call_sliced('HSET', offsets, take_list())

for _ = 1, tonumber(take()) do
  local log, keep = take(), take()
  call_sliced('RPUSH', log, take_list())
  redis.call('LTRIM', log, '-' .. keep, -1)
end

for _ = 1, tonumber(take()) do
  local queue, entry = take(), take()
  redis.call('XADD', queue, '*', 'data', entry)
end

if turn_holder then redis.call('DEL', turn) end
return false
