#include "kit.h"

#include <stdio.h>

TEST(the_library_has_the_headers_version) { CHECK(rgn_abi_version() == RGN_ABI_VERSION); }

TEST(each_refusal_to_open_has_its_code_and_names_the_path) {
    RgnDatabase *db = (RgnDatabase *)&db;
    FAILS(rgn_open("none", &(RgnOptions){.flags = RGN_OPEN_EXISTING}, &db), RGN_NOT_FOUND, "none");
    CHECK(db == NULL);
    FILE *file = fopen("notes", "w");
    CHECK(file && fputs("not a world", file) >= 0 && fclose(file) == 0);
    FAILS(rgn_open("notes", NULL, &db), RGN_NOT_OURS, "notes");
    FAILS(rgn_open("new", &(RgnOptions){.flags = 1 << 20}, &db), RGN_INVALID_USE, "0x100000");

    World world = open_world("wörld \xff", 0);
    FAILS(rgn_open("wörld \xff", NULL, &db), RGN_LOCKED, "wörld");
    close_world(world);
}

TEST(a_reader_follows_a_writer_and_cannot_write) {
    World writer = open_world("world", 0);
    put(writer, 0, "old");
    World reader = open_world("world", RGN_OPEN_READ_ONLY | RGN_OPEN_UNMAPPED);
    put(writer, 0, "new");
    CHECK(has(reader.terrain, 0, "old"));
    OK(rgn_refresh(reader.db));
    CHECK(has(reader.terrain, 0, "new") && rgn_refresh(reader.db) == RGN_ABSENT);
    RgnTransaction *tx;
    FAILS(rgn_begin(reader.db, &tx), RGN_READ_ONLY, "world");
    close_world(reader);
    close_world(writer);
}

TEST(a_shipped_file_opens_from_bytes_and_inside_a_pack) {
    World world = open_world("world", 0);
    put(world, 0, "stone");
    put_value(world, "name", "level 1");
    RgnSnapshot *now;
    OK(rgn_snapshot(world.db, &now));
    OK(rgn_snapshot_save_as(now, "level.rgn", NULL));
    rgn_snapshot_free(now);
    close_world(world);

    static char bytes[1 << 20];
    FILE *file = fopen("level.rgn", "rb");
    CHECK(file != NULL);
    size_t len = fread(bytes + 7, 1, sizeof bytes - 7, file);
    CHECK(len + 100 < sizeof bytes);
    CHECK(fclose(file) == 0);
    file = fopen("pack", "wb");
    CHECK(file && fwrite(bytes, 1, len + 100, file) == len + 100 && fclose(file) == 0);

    RgnDatabase *packed, *copied;
    FAILS(rgn_open_range("pack", 7, UINT64_MAX, NULL, &packed), RGN_INVALID_USE, "range");
    OK(rgn_open_range("pack", 7, len, NULL, &packed));
    OK(rgn_open_bytes(bytes + 7, len, NULL, &copied));
    memset(bytes, 0, sizeof bytes);
    CHECK(has_value(packed, "name", "level 1") && has_value(copied, "name", "level 1"));
    rgn_database_free(packed);
    rgn_database_free(copied);
}

TEST(handles_and_chunks_outlive_their_database) {
    World world = open_world("world", 0);
    put(world, 0, "stone");
    RgnChunk chunk;
    RgnCursor *cursor;
    RgnTransaction *tx;
    OK(rgn_get(world.terrain, at(0), &chunk));
    OK(rgn_list_chunks(world.terrain, NULL, &cursor));
    OK(rgn_begin(world.db, &tx));
    rgn_database_free(world.db);
    OK(rgn_tx_put(tx, world.terrain, at(1), "late", 4, NULL));
    rgn_layer_free(world.terrain);
    OK(rgn_commit(tx));

    RgnEntry entry;
    OK(rgn_cursor_next(cursor, &entry));
    rgn_cursor_free(cursor);
    RgnChunk moved = chunk;
    memset(&chunk, 0xAA, sizeof chunk);
    CHECK(is_text(RGN_OK, &moved, "stone"));
    rgn_chunk_release(&moved);

    world = open_world("world", RGN_OPEN_EXISTING);
    CHECK(has(world.terrain, 1, "late"));
    OK(rgn_close(world.db));
    FAILS(rgn_begin(world.db, &tx), RGN_CLOSED, "open it again");
    close_world(world);
}

TEST(bad_arguments_are_refused_by_name) {
    World world = open_world("world", 0);
    RgnChunk chunk;
    memset(&chunk, 0xAA, sizeof chunk);
    FAILS(rgn_get(NULL, at(0), &chunk), RGN_INVALID_USE, "`layer`");
    rgn_chunk_release(&chunk);
    FAILS(rgn_get(world.terrain, at(0), NULL), RGN_INVALID_USE, "`out`");
    FAILS(rgn_get_value(world.db, NULL, &chunk), RGN_INVALID_USE, "`name`");
    FAILS(rgn_get_value(world.db, "caf\xe9", &chunk), RGN_INVALID_USE, "UTF-8");
    char name[300] = "";
    memset(name, 'a', sizeof name - 1);
    FAILS(rgn_get_value(world.db, name, &chunk), RGN_OVER_LIMIT, "255");

    RgnTransaction *tx;
    OK(rgn_begin(world.db, &tx));
    FAILS(rgn_tx_put(tx, world.terrain, at(0), NULL, 1, NULL), RGN_INVALID_USE, "`data`");
    FAILS(rgn_tx_put(tx, world.terrain, at(0), name, SIZE_MAX, NULL), RGN_INVALID_USE, "`data`");
    OK(rgn_abort(tx));
    FAILS(rgn_commit(NULL), RGN_INVALID_USE, "`tx`");
    OK(rgn_abort(NULL));
    rgn_chunk_release(NULL);
    rgn_database_free(NULL);
    close_world(world);
}
