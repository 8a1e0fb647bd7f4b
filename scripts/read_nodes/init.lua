-- For each block in blocks.tsv, writes to nodes.tsv how many of its nodes are set and a hash of
-- their names and parameters. Writes the seed to seed.txt, and stops the server.

local world = minetest.get_worldpath()
local IGNORE = minetest.CONTENT_IGNORE

-- Content ids differ from run to run; names do not.
local name_hashes = setmetatable({}, {
	__index = function(hashes, id)
		hashes[id] = tonumber(minetest.sha1(minetest.get_name_from_content_id(id)):sub(1, 6), 16)
		return hashes[id]
	end,
})

local ids, light, param2 = {}, {}, {}

local function digest(x, y, z)
	local corner = { x = x * 16, y = y * 16, z = z * 16 }
	local block = minetest.get_voxel_manip(corner, vector.add(corner, 15))
	block:get_data(ids)
	block:get_param2_data(param2)
	light = block:get_light_data()
	local set, hash = 0, 0
	for i = 1, 4096 do
		if ids[i] ~= IGNORE then
			set = set + 1
			hash = (hash * 31 + name_hashes[ids[i]] + light[i] * 256 + param2[i]) % 2147483647
		else
			hash = hash * 31 % 2147483647
		end
	end
	return set, hash
end

minetest.after(0, function()
	local out = assert(io.open(world .. "/nodes.tsv", "w"))
	for line in io.lines(world .. "/blocks.tsv") do
		local x, y, z = line:match("(%S+)\t(%S+)\t(%S+)")
		out:write(("%s\t%d\t%d\n"):format(line, digest(tonumber(x), tonumber(y), tonumber(z))))
	end
	out:close()
	assert(minetest.safe_file_write(world .. "/seed.txt", minetest.get_mapgen_setting("seed")))
	minetest.request_shutdown()
end)
