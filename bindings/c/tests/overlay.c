#include "kit.h"

// The map's own handles are freed, since the overlay keeps what it needs.
static RgnStatus open_save(World *save, uint32_t flags) {
    World map = open_world("map", RGN_OPEN_READ_ONLY);
    RgnSnapshot *base;
    OK(rgn_snapshot(map.db, &base));
    RgnStatus status = rgn_open_over("save", base, &(RgnOptions){.flags = flags}, &save->db);
    rgn_snapshot_free(base);
    close_world(map);
    return status == RGN_OK ? rgn_layer_open(save->db, "terrain", NULL, &save->terrain) : status;
}

static void publish_map(const char *text) {
    World map = open_world("map", 0);
    put(map, 0, text);
    put(map, 1, text);
    put_value(map, "quest", text);
    close_world(map);
}

TEST(a_save_lies_over_a_map_and_follows_its_patch) {
    publish_map("old");
    World save = {0};
    OK(open_save(&save, 0));
    put(save, 0, "mine");
    put_value(save, "quest", "mine");
    CHECK(has(save.terrain, 0, "mine") && has(save.terrain, 1, "old"));
    close_world(save);

    FAILS(rgn_open("save", NULL, &save.db), RGN_WRONG_BASE, "save");
    publish_map("new");
    FAILS(open_save(&save, 0), RGN_WRONG_BASE, "save");
    OK(open_save(&save, RGN_OPEN_ACCEPT_PATCHED_BASE));
    CHECK(has(save.terrain, 0, "mine") && has(save.terrain, 1, "new"));

    RgnCursor *cursor;
    RgnEntry clash;
    uint64_t count;
    OK(rgn_keep_own(save.db, &(RgnSelection){.value = "quest"}, &count));
    CHECK(count == 1 && has_value(save.db, "quest", "mine"));
    OK(rgn_list_clashes(save.db, &cursor));
    OK(rgn_cursor_next(cursor, &clash));
    CHECK(!clash.name && strcmp(clash.layer, "terrain") == 0 && clash.position.z == -3);
    RgnBox box = {clash.position, clash.position};
    CHECK(rgn_cursor_next(cursor, &clash) == RGN_ABSENT);
    rgn_cursor_free(cursor);
    OK(rgn_revert(save.db, &(RgnSelection){.boxes = &box, .box_count = 1}, &count));
    CHECK(count == 1 && has(save.terrain, 0, "new"));
    close_world(save);
}
