-- Does what the setting `trial_task` names, and writes what it finds to the world's file `notes`.

local notes = assert(io.open(minetest.get_worldpath() .. "/notes", "a"))
local function note(...)
	notes:write(table.concat({ ... }, " "), "\n")
	notes:flush()
end

minetest.register_node("trial:brick", {})
minetest.register_node("trial:rubble", {})

local tasks = {}
for _, file in ipairs({ "building", "timing" }) do
	assert(loadfile(minetest.get_modpath("trial") .. "/" .. file .. ".lua"))(tasks, note)
end

-- A task yields to the next step. The server saves after each, and aborts if that fails.
local task = coroutine.wrap(function()
	tasks[minetest.settings:get("trial_task")]()
	minetest.request_shutdown()
	while true do
		coroutine.yield()
	end
end)
minetest.register_globalstep(function()
	task()
end)
