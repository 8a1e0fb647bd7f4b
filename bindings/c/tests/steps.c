#include "kit.h"

#include <stdio.h>
#include <stdlib.h>

static const RgnArea MAP = {0, 0, 1048575, 1048575};

static int source_at(RgnStepCache *cache, int32_t x, int32_t y, int32_t height) {
    RgnSteps steps;
    RgnStatus status = rgn_steps_query(cache, x, y, height, &steps);
    CHECK(status == (steps.source <= RGN_STEPS_STRATUM ? RGN_OK : RGN_ABSENT));
    return steps.source;
}

TEST(a_query_says_why_it_falls_through_and_clones_share_covers) {
    RgnDatabase *db;
    RgnStepCache *cache, *clone;
    RgnCover *ship;
    OK(rgn_open_in_memory(NULL, &db));
    FAILS(rgn_swb_import(db, "none.swb", "map", NULL), RGN_IO, "none.swb");
    OK(rgn_steps_open(db, "map", MAP, 1, &cache));
    rgn_database_free(db);
    OK(rgn_steps_clone(cache, &clone));
    CHECK(source_at(cache, -1, 0, 0) == RGN_STEPS_OFF_MAP);
    OK(rgn_steps_cover(cache, (RgnArea){5, 20, 6, 21}, &ship));
    CHECK(source_at(clone, 5, 20, 0) == RGN_STEPS_COVERED);
    OK(rgn_cover_move(ship, (RgnArea){50, 20, 51, 21}));
    CHECK(source_at(clone, 5, 20, 0) == RGN_STEPS_NO_CHUNK);
    rgn_steps_free(cache);
    rgn_steps_free(clone);
    rgn_cover_free(ship);
}

TEST(a_player_cuts_no_corner) {
    CHECK(rgn_steps_mask(3, 0, RGN_MOVER_WALKS) == 3);
    CHECK(rgn_steps_mask(3, 4, RGN_MOVER_WALKS | RGN_MOVER_PLAYER) == 1);
    CHECK(rgn_steps_mask(3, 4, RGN_MOVER_WALKS | RGN_MOVER_SWIMS | RGN_MOVER_PLAYER) == 7);
}

// The next field of `line`, or with NULL of the same line.
static const char *field(char *line) {
    const char *text = strtok(line, "\t\r\n");
    CHECK(text != NULL);
    return text;
}

static int32_t number(char *line) { return (int32_t)strtol(field(line), NULL, 10); }

TEST(the_corpus_file_gives_the_listed_answers_if_there_is_a_corpus) {
    const char *corpus = getenv("REGIONSTORE_CORPUS");
    if (!corpus) {
        return;
    }
    static const char *sources[] = {"main",     "swim",       "stratum",    "off_map",
                                    "no_chunk", "no_stratum", "z_mismatch", "covered"};
    char path[4096], line[256];
    RgnDatabase *db;
    RgnStepCache *cache;
    uint64_t fingerprint, chunks;
    snprintf(path, sizeof path, "%s/swb/edge-cases.swb", corpus);
    OK(rgn_open("world", NULL, &db));
    OK(rgn_swb_import(db, path, "map", &fingerprint));
    OK(rgn_steps_open(db, "map", MAP, fingerprint, &cache));
    CHECK(rgn_steps_preload(cache, MAP, &chunks) == RGN_OK && chunks == 47);

    snprintf(path, sizeof path, "%s/swb/edge-cases.queries.tsv", corpus);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file));
    int count = 0;
    for (; fgets(line, sizeof line, file); count++) {
        int32_t x = number(line), y = number(NULL), height = number(NULL);
        RgnStatus listed = strcmp(field(NULL), "hit") == 0 ? RGN_OK : RGN_ABSENT;
        RgnSteps steps;
        CHECK(rgn_steps_query(cache, x, y, height, &steps) == listed);
        CHECK(strcmp(sources[steps.source], field(NULL)) == 0);
        CHECK(steps.walk_mask == number(NULL) && steps.wet_mask == number(NULL));
        for (int index = 0; index < 16; index++) {
            const int8_t *heights = index < 8 ? steps.walk_heights : steps.swim_heights;
            CHECK(heights[index % 8] == number(NULL));
        }
    }
    CHECK(fclose(file) == 0 && count == 3000);
    OK(rgn_steps_invalidate(cache, MAP));
    CHECK(rgn_steps_preload(cache, MAP, &chunks) == RGN_OK && chunks == 0);
    rgn_steps_free(cache);
    rgn_database_free(db);
}
