// A small game: it digs for some ticks, is griefed, undoes that, and makes a backup.
//
//     dig WORLD BACKUP
//
// Run it again, or kill it first, and it goes on from its last saved tick.

#include <inttypes.h>
#include <regionstore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 256, TICKS = 100 };
enum { AIR, STONE };

static RgnStatus check(RgnStatus status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", rgn_error_message());
        exit(EXIT_FAILURE);
    }
    return status;
}

// Copies what was read, if there was anything. Damage ends the game: it is not absence.
static void take(RgnStatus status, RgnChunk *chunk, void *into, size_t len) {
    if (check(status) == RGN_OK) {
        if (chunk->len != len) {
            fprintf(stderr, "this is another game's world\n");
            exit(EXIT_FAILURE);
        }
        memcpy(into, chunk->data, len);
    }
    rgn_chunk_release(chunk);
}

static uint64_t load_stones(const RgnDatabase *db) {
    uint64_t stones = 0;
    RgnChunk chunk;
    take(rgn_get_value(db, "players/ada", &chunk), &chunk, &stones, sizeof stones);
    return stones;
}

// Each tick moves a stone from the ground to the player, and no commit has it twice.
static void play(const RgnDatabase *db, const RgnLayer *terrain) {
    RgnBatch *batch;
    check(rgn_batch_new(&batch));
    uint64_t stones = load_stones(db);
    for (int tick = 0; tick < TICKS; tick++) {
        RgnPosition here = {(int32_t)(stones / BLOCKS), 0, 0};
        uint8_t blocks[BLOCKS];
        memset(blocks, STONE, sizeof blocks);
        RgnChunk chunk;
        take(rgn_get(terrain, here, &chunk), &chunk, blocks, sizeof blocks);
        blocks[stones++ % BLOCKS] = AIR;

        check(rgn_batch_put(batch, terrain, here, blocks, sizeof blocks, NULL));
        check(rgn_batch_put_value(batch, "players/ada", &stones, sizeof stones, NULL));
        if (rgn_save(db, batch) != RGN_OK) {
            fprintf(stderr, "not saved yet, and play goes on: %s\n", rgn_error_message());
        }
    }
    rgn_batch_free(batch);
}

static void grief_and_undo(const RgnDatabase *db, const RgnLayer *terrain) {
    check(rgn_drop_checkpoint(db, "quiet"));
    check(rgn_checkpoint(db, "quiet"));
    RgnTransaction *tx;
    check(rgn_begin(db, &tx));
    check(rgn_tx_remove(tx, terrain, (RgnPosition){0, 0, 0}));
    check(rgn_commit(tx));

    RgnSnapshot *before;
    check(rgn_open_checkpoint(db, "quiet", &before));
    RgnBox spawn = {{-8, 0, -8}, {8, 0, 8}};
    uint64_t changed;
    check(rgn_restore(db, before, &(RgnSelection){.boxes = &spawn, .box_count = 1}, &changed));
    rgn_snapshot_free(before);
    printf("chunks restored: %" PRIu64 "\n", changed);
}

static uint64_t count_holes(const RgnLayer *terrain) {
    uint64_t holes = 0;
    RgnCursor *cursor;
    RgnEntry entry;
    check(rgn_list_chunks(terrain, NULL, &cursor));
    while (check(rgn_cursor_next(cursor, &entry)) == RGN_OK) {
        RgnChunk chunk;
        check(rgn_cursor_read(cursor, &chunk));
        for (size_t index = 0; index < chunk.len; index++) {
            holes += chunk.data[index] == AIR;
        }
        rgn_chunk_release(&chunk);
    }
    rgn_cursor_free(cursor);
    return holes;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: dig WORLD BACKUP\n");
        return EXIT_FAILURE;
    }
    if (rgn_abi_version() != RGN_ABI_VERSION) {
        fprintf(stderr, "this program was built for another version of regionstore\n");
        return EXIT_FAILURE;
    }
    RgnDatabase *db;
    RgnLayer *terrain;
    check(rgn_open(argv[1], NULL, &db));
    check(rgn_layer_open(db, "terrain", NULL, &terrain));

    play(db, terrain);
    grief_and_undo(db, terrain);
    check(rgn_verify(db, NULL, NULL));
    check(rgn_backup(db, argv[2], NULL));
    printf("%" PRIu64 " stones, %" PRIu64 " holes\n", load_stones(db), count_holes(terrain));

    check(rgn_close(db));
    rgn_layer_free(terrain);
    rgn_database_free(db);
    return EXIT_SUCCESS;
}
