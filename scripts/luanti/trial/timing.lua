-- Generates land, loads it again, and saves parts of it, noting the microseconds of each.

local tasks, note = ...
local radius = tonumber(minetest.settings:get("trial_radius")) or 0
local low, high = vector.new(-radius, -32, -radius), vector.new(radius - 1, 47, radius - 1)
local blocks = {}
for x = low.x, high.x, 16 do
	for z = low.z, high.z, 16 do
		for y = low.y, high.y, 16 do
			table.insert(blocks, vector.new(x, y, z))
		end
	end
end

local function wait(seconds)
	local start = minetest.get_us_time()
	while minetest.get_us_time() - start < seconds * 1e6 do
		coroutine.yield()
	end
end

-- Changes a node in each of `count` blocks, and gives the time until the step after their save.
local function change(round, count)
	local chosen = {}
	for index = round * count + 1, (round + 1) * count do
		table.insert(chosen, vector.add(blocks[index % #blocks + 1], round % 16))
		minetest.load_area(chosen[#chosen])
	end
	coroutine.yield()
	for _, position in ipairs(chosen) do
		minetest.swap_node(position, { name = "trial:brick", param2 = round % 256 })
	end
	local start = minetest.get_us_time()
	coroutine.yield()
	return minetest.get_us_time() - start
end

function tasks.measure()
	local start, is_done = minetest.get_us_time(), false
	minetest.emerge_area(low, high, function(_, _, left)
		is_done = left == 0
	end)
	while not is_done do
		coroutine.yield()
	end
	note("generate", (minetest.get_us_time() - start) / #blocks)

	for _ = 1, 3 do
		-- The server looks for blocks to unload every 2.9 seconds.
		wait(6)
		start = minetest.get_us_time()
		for _, position in ipairs(blocks) do
			minetest.load_area(position)
		end
		note("load", (minetest.get_us_time() - start) / #blocks)
	end
	for round = 1, 21 do
		note("save", change(round, 800) / 800)
	end
end

-- A day in 24 seconds, in each of which a twentieth of the world changes.
function tasks.play()
	for hour = 1, 24 do
		change(hour, math.floor(#blocks / 20))
		wait(1)
	end
end
