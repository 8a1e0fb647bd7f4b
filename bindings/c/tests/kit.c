#include "kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TESTS = 64 };

static struct {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static int test_count;

void add_test(const char *name, void (*run)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count++].run = run;
}

void fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s\nlast message: %s\n", file, line, what, rgn_error_message());
    _exit(EXIT_FAILURE);
}

World open_world(const char *path, uint32_t flags) {
    World world;
    OK(rgn_open(path, &(RgnOptions){.flags = flags}, &world.db));
    OK(rgn_layer_open(world.db, "terrain", NULL, &world.terrain));
    return world;
}

void close_world(World world) {
    OK(rgn_close(world.db));
    rgn_database_free(world.db);
    rgn_layer_free(world.terrain);
}

RgnPosition at(int32_t x) { return (RgnPosition){x, 2, -3}; }

void put(World world, int32_t x, const char *text) {
    RgnTransaction *tx;
    OK(rgn_begin(world.db, &tx));
    OK(rgn_tx_put(tx, world.terrain, at(x), text, strlen(text), NULL));
    OK(rgn_commit(tx));
}

void put_value(World world, const char *name, const char *text) {
    RgnTransaction *tx;
    OK(rgn_begin(world.db, &tx));
    OK(rgn_tx_put_value(tx, name, text, strlen(text), NULL));
    OK(rgn_commit(tx));
}

bool is_text(RgnStatus status, RgnChunk *chunk, const char *text) {
    bool is_it = text ? status == RGN_OK && chunk->len == strlen(text) &&
                            memcmp(chunk->data, text, chunk->len) == 0
                      : status == RGN_ABSENT && chunk->data == NULL;
    rgn_chunk_release(chunk);
    return is_it;
}

bool has(const RgnLayer *layer, int32_t x, const char *text) {
    RgnChunk chunk;
    return is_text(rgn_get(layer, at(x), &chunk), &chunk, text);
}

bool has_value(const RgnDatabase *db, const char *name, const char *text) {
    RgnChunk chunk;
    return is_text(rgn_get_value(db, name, &chunk), &chunk, text);
}

bool lists(RgnCursor *cursor, const char *names) {
    char listed[256] = "";
    RgnEntry entry;
    RgnStatus status;
    while ((status = rgn_cursor_next(cursor, &entry)) == RGN_OK) {
        size_t len = strlen(listed);
        snprintf(listed + len, sizeof listed - len, "%s ", entry.name);
    }
    rgn_cursor_free(cursor);
    return status == RGN_ABSENT && strcmp(listed, names) == 0;
}

// Takes an empty folder to work in.
int main(int argc, char **argv) {
    CHECK(argc == 2 && chdir(argv[1]) == 0);
    for (int index = 0; index < test_count; index++) {
        const char *name = tests[index].name;
        CHECK(mkdir(name, 0700) == 0 && chdir(name) == 0);
        tests[index].run();
        CHECK(chdir("..") == 0);
        printf("ok %s\n", name);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
