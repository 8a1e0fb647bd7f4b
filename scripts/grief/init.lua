-- If the world has a file `dig`, replaces a box around the origin with glass. Then stops the server.

minetest.after(0, function()
	if io.open(minetest.get_worldpath() .. "/dig") then
		local box = minetest.get_voxel_manip(vector.new(-40, -20, -40), vector.new(40, 20, 40))
		local ids, glass = box:get_data(), minetest.get_content_id("default:glass")
		for i = 1, #ids do
			ids[i] = glass
		end
		box:set_data(ids)
		box:write_to_map()
	end
	minetest.request_shutdown()
end)
