-- SPDX-License-Identifier: GPL-2.0-or-later
-- work.lua WAY SECONDS [STEPS]: spends that much CPU time in functions whose callers are known.
local steps = tonumber(arg[3] or 20011)
local ways = {}

local function spin(count)
  local total = 0
  for i = 1, count do
    total = total + i % 7 * (i + 1) - i % 5 -- the hot line
  end
end

function hot_sixty()
  spin(6 * steps)
end

local function hot_thirty()
  spin(3 * steps)
end

local hot_ten = function()
  spin(steps)
end

function ways.splits()
  for _, each in ipairs { hot_sixty, hot_thirty, hot_ten } do
    each()
  end
end

local function leaf_of_one() return 1 end
local function leaf_of_other(a, b, c) return a + b + c end
local function one() return 1 + leaf_of_one() end
local function other() return 1 + leaf_of_other(1, 2, 3) end

function ways.flickers()
  for _ = 1, 5000 do
    one()
    other()
  end
end

local function inner_body()
  spin(steps)
  coroutine.yield()
  spin(steps)
end

local function outer_body()
  local inner = coroutine.create(inner_body)
  coroutine.resume(inner)
  coroutine.yield()
  coroutine.resume(inner)
end

function ways.resumes()
  local outer = coroutine.wrap(outer_body)
  outer()
  outer()
end

local function nest(depth)
  if depth == 0 then spin(50 * steps) else coroutine.wrap(nest)(depth - 1) end
end

function ways.nests()
  nest(10)
end

local function replace()
  spin(steps)
end

local lookup = setmetatable({}, {
  __index = function()
    spin(steps)
  end,
})

function ways.calls_back()
  pcall(string.gsub, "a", "a", replace)
  return lookup.missing
end

function ways.burns()
  host_burn()
  host_call(replace)
end

local finish = os.clock() + tonumber(arg[2])
while os.clock() < finish do
  ways[arg[1]]()
end
