-- SPDX-License-Identifier: GPL-2.0-or-later
-- workload.lua train|measure: two sets of programs, so that none is timed on what it trained on.

local function tree(depth)
	return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
	return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end

local function fibonacci(n)
	return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local function numbers(count)
	local list, seed = {}, 1
	for i = 1, count do
		seed = (seed * 1103515245 + 12345) % 2147483648
		list[i] = seed
	end
	return list
end

local train = {
	function() return fibonacci(30) end,
	function()
		local nodes = 0
		for _ = 1, 12 do nodes = nodes + size(tree(14)) end
		return nodes
	end,
	function()
		local seen, words = {}, {}
		for i, n in ipairs(numbers(150000)) do words[i] = string.format("%x", n % 5000) end
		for word in table.concat(words, " "):gmatch("%w+") do seen[word] = (seen[word] or 0) + 1 end
		table.sort(words)
		return #words + seen["ff"]
	end,
	function()
		local inside = 0
		for pixel = 0, 300 * 300 - 1 do
			local cx, cy, x, y, steps = pixel % 300 / 150 - 1.5, pixel // 300 / 150 - 1, 0.0, 0.0, 0
			while steps < 50 and x * x + y * y < 4.0 do
				x, y, steps = x * x - y * y + cx, 2.0 * x * y + cy, steps + 1
			end
			inside = inside + steps
		end
		return inside
	end,
	function()
		local account = setmetatable({ sum = 0 }, { __index = {
			add = function(self, n) self.sum = self.sum + math.max(n % 7, 2) end } })
		for i = 1, 1500000 do account:add(i) end
		return account.sum
	end,
}

local function queens(columns, row, n)
	if row > n then return 1 end
	local ways = 0
	for column = 1, n do
		local free = true
		for above = 1, row - 1 do
			if columns[above] == column or math.abs(columns[above] - column) == row - above then
				free = false
				break
			end
		end
		if free then
			columns[row] = column
			ways = ways + queens(columns, row + 1, n)
		end
	end
	return ways
end

local function serialize(value)
	if type(value) ~= "table" then return tostring(value) end
	local parts = {}
	for key, item in pairs(value) do parts[#parts + 1] = key .. "=" .. serialize(item) end
	return "{" .. table.concat(parts, ",") .. "}"
end

local measure = {
	function() return queens({}, 1, 10) end,
	function()
		local list = numbers(150000)
		table.sort(list, function(a, b) return a > b end)
		return list[1]
	end,
	function()
		local length = 0
		for i = 1, 30000 do
			length = length + #serialize({ id = i, tags = { "a", "b" }, at = { x = i, y = -i } }):gsub("%d", "")
		end
		return length
	end,
	function()
		local bodies = {}
		for i = 1, 20 do bodies[i] = { x = i * 1.0, v = 0.0 } end
		for _ = 1, 4000 do
			for _, a in ipairs(bodies) do
				for _, b in ipairs(bodies) do a.v = a.v + (b.x - a.x) * 1e-6 end
				a.x = a.x + a.v
			end
		end
		return math.floor(bodies[1].x * 1000)
	end,
}

for _, program in ipairs(arg[1] == "train" and train or measure) do print(program()) end
