-- Lays bricks in pairs, each half in a block of its own, so that half a save would show.

local tasks, note = ...
local SIDE = 128

local function pair(number)
	local x, z = number % SIDE, math.floor(number / SIDE)
	return { vector.new(x, 0, z), vector.new(x, 20, z) }
end

local function name_at(position)
	minetest.load_area(position)
	return minetest.get_node(position).name
end

local function lay(number, name)
	for _, position in ipairs(pair(number)) do
		minetest.load_area(position)
		minetest.set_node(position, { name = name })
	end
end

-- How many pairs stand in a row from the first, and whether a half follows.
local function count()
	for number = 0, SIDE * SIDE do
		local low, high = name_at(pair(number)[1]), name_at(pair(number)[2])
		if low ~= "trial:brick" or high ~= "trial:brick" then
			return number, low == "trial:brick" or high == "trial:brick"
		end
	end
end

function tasks.prepare()
	local is_done = false
	minetest.emerge_area(vector.new(0, 0, 0), vector.new(SIDE, 20, SIDE), function(_, _, left)
		is_done = left == 0
	end)
	while not is_done do
		coroutine.yield()
	end
end

function tasks.count()
	local standing, has_half = count()
	note(has_half and "half" or standing)
end

-- Notes each count that the server has saved, starting with the one that it found.
function tasks.build()
	tasks.count()
	for number = count(), SIDE * SIDE - 1 do
		lay(number, "trial:brick")
		coroutine.yield()
		note(number + 1)
	end
end

function tasks.grief()
	for number = 3, 9 do
		lay(number, "trial:rubble")
	end
end
