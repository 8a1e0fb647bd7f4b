-- Does what the world's file `task` says, and stops the server. `spawn` generates land at the
-- origin. `build` generates one cube of land far from that, and fills half of it with stone.
-- `count` has the server load or generate that cube, and writes how much of the stone is left.

local world = minetest.get_worldpath()
local task = io.open(world .. "/task"):read()
local cube = { vector.new(368, -112, -32), vector.new(447, -33, 47) }
local land = task == "spawn" and { vector.new(0, 0, 0), vector.new(0, 0, 0) } or cube

local function work()
	local box = minetest.get_voxel_manip(vector.new(416, -112, -32), cube[2])
	local ids, stone, count = box:get_data(), minetest.get_content_id("default:stone"), 0
	for i = 1, #ids do
		ids[i] = task == "build" and stone or ids[i]
		count = count + (ids[i] == stone and 1 or 0)
	end
	if task == "build" then
		box:set_data(ids)
		box:write_to_map()
	end
	assert(minetest.safe_file_write(world .. "/stones", count .. "\n"))
	minetest.request_shutdown()
end

minetest.after(0, minetest.emerge_area, land[1], land[2], function(_, _, remaining)
	if remaining == 0 then
		minetest.after(0, work)
	end
end)
