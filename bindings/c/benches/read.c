// The loop of read.rs, through the shared library.

#include <regionstore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { READS = 1000000, PASSES = 5 };

static volatile size_t sink;

static void check(RgnStatus status) {
    if (status != RGN_OK) {
        fprintf(stderr, "%d: %s\n", status, rgn_error_message());
        exit(EXIT_FAILURE);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_reads(const RgnLayer *layer, uint32_t side) {
    double started = now();
    uint32_t state = 1;
    size_t sum = 0;
    for (int count = 0; count < READS; count++) {
        state = state * 1664525 + 1013904223;
        int32_t x = (int32_t)((state >> 24) & (side - 1)),
                z = (int32_t)((state >> 16) & (side - 1));
        RgnChunk chunk;
        check(rgn_get(layer, (RgnPosition){x, 0, z}, &chunk));
        sum += chunk.data[0];
        rgn_chunk_release(&chunk);
    }
    sink = sum;
    return (now() - started) / (double)READS;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    RgnDatabase *db;
    RgnLayer *layer;
    check(rgn_open(argv[1], &(RgnOptions){.flags = RGN_OPEN_READ_ONLY}, &db));
    check(rgn_layer_open(db, "terrain", NULL, &layer));
    double best = 1e9;
    for (int pass = 0; pass < PASSES; pass++) {
        double taken = time_reads(layer, (uint32_t)strtoul(argv[2], NULL, 10));
        best = taken < best ? taken : best;
    }
    printf("%f\n", best);
    rgn_layer_free(layer);
    rgn_database_free(db);
    return EXIT_SUCCESS;
}
