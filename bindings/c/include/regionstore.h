// regionstore: an embedded database for chunked worlds. cbindgen writes this file; do not edit it.
//
// These rules hold for every call.
//
// Results    A negative RgnStatus is a failure, and rgn_error_message() then says why. RGN_ABSENT is
//            no failure, and damage is never reported as absence. Unless a call returns RGN_OK, or
//            says otherwise, the handles and chunks that it gives are NULL and empty.
// Pointers   A pointer is NULL or valid. NULL where a call does not allow it is RGN_INVALID_USE.
//            Strings end in NUL and are UTF-8, except that a path on Unix may be any bytes.
// Ownership  A call only borrows its arguments, until it returns, unless it says that it frees one.
//            What it gives is yours, to free once with the function that it names. Those take NULL.
//            Handles keep alive what they need, so they can be freed in any order.
// Threads    "Any thread" means any number of them at once. "One thread at a time" means that no two
//            calls may use that handle at once. No call may use a handle while it is being freed.
// Waiting    "Writes" means that the call waits for the one writer and for the disk, and is
//            RGN_INVALID_USE on a thread that has a transaction open.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of the interface that this header describes. It rises whenever a program built
// against the old header would go wrong. Added calls and failure codes do not raise it.
#define RGN_ABI_VERSION 2

// Writes, creates and waits for nothing, and so also opens beside a running writer.
#define RGN_OPEN_READ_ONLY 1

// Fails with RGN_NOT_FOUND instead of creating the database.
#define RGN_OPEN_EXISTING 2

// Creates a single file instead of a folder. That has no checkpoints.
#define RGN_OPEN_SINGLE_FILE 4

// Reads without mapping files, which on network and removable drives is the default.
#define RGN_OPEN_UNMAPPED 8

// Lets rgn_open_over move an overlay to another base, such as the next version of a map.
#define RGN_OPEN_ACCEPT_PATCHED_BASE 16

// Stores chunks as they are, so that reads hand them out straight from the mapped file.
#define RGN_LAYER_UNCOMPRESSED 1

// The chunks can be built again. Another fingerprint empties the layer, and damage reads as absence.
#define RGN_LAYER_CACHE 2

// The mover can walk.
#define RGN_MOVER_WALKS 1

// The mover can swim.
#define RGN_MOVER_SWIMS 2

// A diagonal step needs both straight steps beside it, not just one.
#define RGN_MOVER_PLAYER 4

// How a call has ended. A later library may fail with further negative codes.
enum RgnStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    RGN_OK = 0,
    // There is nothing there, or nothing more.
    RGN_ABSENT = 1,
    // The answer would take waiting.
    RGN_PENDING = 2,
    // Stored bytes fail their checks, or a file is missing. Do not generate a chunk in their place.
    RGN_DAMAGED = -1,
    // The operating system refused or failed, as on a full disk.
    RGN_IO = -2,
    // There is no such database, layer or checkpoint.
    RGN_NOT_FOUND = -3,
    // A checkpoint or file of that name is there already.
    RGN_ALREADY_EXISTS = -4,
    // The path holds something else, which was left as it is.
    RGN_NOT_OURS = -5,
    // It takes a later release.
    RGN_NEWER = -6,
    // Another writer has the database open.
    RGN_LOCKED = -7,
    // A chunk, a name or a count is past its limit.
    RGN_OVER_LIMIT = -8,
    // The database was opened read-only.
    RGN_READ_ONLY = -9,
    // The database was closed, or takes no writes after a failed sync. Open it again.
    RGN_CLOSED = -10,
    // rgn_progress_cancel was called.
    RGN_CANCELLED = -11,
    // The call cannot work with these arguments, or on this thread.
    RGN_INVALID_USE = -12,
    // The folder holds two lines of one world, as after a sync between two machines.
    RGN_FORKED = -13,
    // An overlay was opened without its base, or over another.
    RGN_WRONG_BASE = -14,
    // Closing, or a backup, has left out changes that were never saved.
    RGN_UNSAVED = -15,
    // A failure that has no code of its own.
    RGN_FAILED = -100,
    // A bug in the library. Free the handles that the call was given.
    RGN_PANIC = -101,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RgnStatus RgnStatus;
#else
typedef int32_t RgnStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a query's steps were found, or why there are none.
enum RgnStepSource
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The cell's source height was near.
    RGN_STEPS_MAIN,
    // The swim layer's height was near.
    RGN_STEPS_SWIM,
    // A stratum's centre was near.
    RGN_STEPS_STRATUM,
    // The cell lies outside the map.
    RGN_STEPS_OFF_MAP,
    // The chunk is not baked, or is stale or damaged.
    RGN_STEPS_NO_CHUNK,
    // The cell has strata, and none is near.
    RGN_STEPS_NO_STRATUM,
    // Neither the source height nor the swim layer is near.
    RGN_STEPS_HEIGHT_MISMATCH,
    // A moving thing covers the cell, or one next to it.
    RGN_STEPS_COVERED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RgnStepSource RgnStepSource;
#else
typedef uint8_t RgnStepSource;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Changes gathered in memory, for rgn_save. It holds no lock and does no I/O.
typedef struct RgnBatch RgnBatch;

// Cells under a moving thing.
typedef struct RgnCover RgnCover;

// A list, as it was when the cursor was made. It is read as you go.
typedef struct RgnCursor RgnCursor;

// A world: layers of chunks and named values, in a folder or a single file.
typedef struct RgnDatabase RgnDatabase;

// A named grid of chunks. One from a database sees each commit and submitted batch, and one from a
// snapshot never changes. No read waits for a commit.
typedef struct RgnLayer RgnLayer;

// Follows long work from another thread, and cancels it.
typedef struct RgnProgress RgnProgress;

// The damage that rgn_verify has found.
typedef struct RgnReport RgnReport;

// The database at one moment. The files that it needs stay on disk while it is held.
typedef struct RgnSnapshot RgnSnapshot;

// The baked steps of one map. Open a map once, and give each thread a clone.
typedef struct RgnStepCache RgnStepCache;

// Changes that are committed together or not at all. It holds the one writer, so others wait for it,
// and the thread that began it has to end it. On any other thread a call is RGN_INVALID_USE, and
// leaves it open.
typedef struct RgnTransaction RgnTransaction;

// A chunk's place in a layer. A flat world leaves y at 0.
typedef struct RgnPosition {
    int32_t x;
    int32_t y;
    int32_t z;
} RgnPosition;

// What a chunk carries besides its bytes. All three are yours to set.
typedef struct RgnStamp {
    // When it was changed, in milliseconds since the Unix epoch. In a put, 0 means now.
    uint64_t time;
    // The version of your format.
    uint16_t version;
    uint16_t flags;
} RgnStamp;

// A string argument. Only C can make one, and by its contract that is null, or ends in NUL and
// lasts until the call returns.
typedef const char *RgnString;

// The bytes of a chunk or value, in the cache or the mapped file, and aligned to 16. Any thread may
// read them until rgn_chunk_release, even after the database has been closed.
//
// The struct may be moved, but only one copy may be released. Release it before reading into it
// again. One that is all zeros is empty.
typedef struct RgnChunk {
    // NULL if it is empty, and only then.
    const uint8_t *data;
    size_t len;
    struct RgnStamp stamp;
    // The library's.
    uint64_t owner[6];
} RgnChunk;

// The positions between two opposite corners, both included.
typedef struct RgnBox {
    struct RgnPosition min;
    struct RgnPosition max;
} RgnBox;

// One item of a list. What it does not have is zero.
typedef struct RgnEntry {
    // Of a value, layer or checkpoint. It is the cursor's, and lasts until that moves or is freed.
    const char *name;
    // Of a chunk that clashes. It lasts as long as a name does.
    const char *layer;
    // Of a chunk or value. A checkpoint has only the time.
    struct RgnStamp stamp;
    // Of a chunk.
    struct RgnPosition position;
} RgnEntry;

// How to open a database. Zero is each field's default, and NULL stands for all of them.
typedef struct RgnOptions {
    // Any of RGN_OPEN_*.
    uint32_t flags;
    // Threads that one call may work on. By default one for each core.
    uint32_t threads;
    // The most that decoded chunks take in memory. By default 128 MiB.
    uint64_t cache_bytes;
    // Makes a checkpoint with the first commit this long after the last one. By default never.
    uint64_t checkpoint_every_ms;
} RgnOptions;

// A part of a world. One that is all zeros takes in nothing.
typedef struct RgnSelection {
    // The chunks in any of these boxes; with NULL, all of those of `layers`.
    const struct RgnBox *boxes;
    size_t box_count;
    // Only in these layers; with NULL, in all.
    const RgnString *layers;
    size_t layer_count;
    // Also the value of this name, unless it is NULL.
    RgnString value;
    // Also the values whose names start with this, unless it is NULL.
    RgnString value_prefix;
} RgnSelection;

// How a layer keeps its chunks. Zero is each field's default.
typedef struct RgnLayerOptions {
    // Any of RGN_LAYER_*.
    uint32_t flags;
    // For a cache: stands for all that it is built from.
    uint64_t fingerprint;
    // For a cache: the bytes on disk beyond which its oldest chunks go. By default no limit.
    uint64_t disk_cap;
} RgnLayerOptions;

// The cells between two opposite corners, both included. North is -y and east is +x.
typedef struct RgnArea {
    int32_t min_x;
    int32_t min_y;
    int32_t max_x;
    int32_t max_y;
} RgnArea;

// The steps out of a cell. Directions go clockwise from north, as a mask's bits and as indexes.
typedef struct RgnSteps {
    // An RgnStepSource.
    uint8_t source;
    uint8_t walk_mask;
    uint8_t wet_mask;
    // Where each step lands, if the mask has it.
    int8_t walk_heights[8];
    int8_t swim_heights[8];
} RgnSteps;

// One piece of damage. Its strings are the report's, and last until that is freed.
typedef struct RgnDamage {
    // The file, the place and the cause.
    const char *message;
    // The layer whose chunks are affected, or NULL.
    const char *layer;
    // The value that is affected, or NULL.
    const char *value;
    // A box around the affected chunks, or NULL. It too is the report's.
    const struct RgnBox *area;
    // Whether it concerns checkpoints alone, and not the live world.
    bool is_in_history;
} RgnDamage;







#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's RGN_ABI_VERSION. Compare the two before any other call. Any thread.
uint32_t rgn_abi_version(void);

// Makes an empty batch. Free with rgn_batch_free. Any thread.
RgnStatus rgn_batch_new(struct RgnBatch **out);

// Frees the batch. rgn_close counts any changes that are still in it as lost. Any thread.
void rgn_batch_free(struct RgnBatch *batch);

// Gives up the batch's changes. One thread at a time.
RgnStatus rgn_batch_clear(struct RgnBatch *batch);

// Adds a copy of the bytes as a chunk. `stamp` may be NULL. One thread at a time.
RgnStatus rgn_batch_put(struct RgnBatch *batch,
                        const struct RgnLayer *layer,
                        struct RgnPosition position,
                        const void *data,
                        size_t len,
                        const struct RgnStamp *stamp);

// Adds the removal of a chunk. One thread at a time.
RgnStatus rgn_batch_remove(struct RgnBatch *batch,
                           const struct RgnLayer *layer,
                           struct RgnPosition position);

// Adds a copy of the bytes as a value. `stamp` may be NULL. One thread at a time.
RgnStatus rgn_batch_put_value(struct RgnBatch *batch,
                              RgnString name,
                              const void *data,
                              size_t len,
                              const struct RgnStamp *stamp);

// Adds the removal of a value. One thread at a time.
RgnStatus rgn_batch_remove_value(struct RgnBatch *batch, RgnString name);

// Saves one tick of a game, and never waits. It empties the batch, and reads see its changes at once.
//
// Such batches land strictly in order. One that fails, as on a full disk, is kept and tried again
// every second, and nothing else lands without it. Meanwhile this call returns that failure, but
// has taken the batch all the same, so play can go on. Only a batch that can never be taken, as by
// a database that is closed, read-only or another, keeps its changes.
//
// One thread at a time for the batch.
RgnStatus rgn_save(const struct RgnDatabase *db,
                   struct RgnBatch *batch);

// Counts the changes from rgn_save that are not on disk yet. Any thread.
RgnStatus rgn_unsaved(const struct RgnDatabase *db, uint64_t *out);

// If rgn_save's batches have failed, takes them all out of the database as one; else RGN_ABSENT.
// This is for RGN_CLOSED, which trying again does not mend: take them back, open the database again
// and rgn_put_back. No later tick is taken until then, or until the batch is freed. Free with rgn_batch_free. Any thread.
RgnStatus rgn_take_back(const struct RgnDatabase *db,
                        struct RgnBatch **out);

// Like rgn_save, for a batch of an earlier opening. Its layers are matched by name, and it stays as
// it is. One thread at a time for the batch.
RgnStatus rgn_put_back(const struct RgnDatabase *db, const struct RgnBatch *batch);

// Lets go of the bytes, and leaves the chunk empty. An empty one may be released again. One thread
// at a time, which need not be the one that read it.
void rgn_chunk_release(struct RgnChunk *chunk);

// Lists the chunks in a box, or with NULL all, neighbours together. The cost follows what is there,
// not the box's volume. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_list_chunks(const struct RgnLayer *layer,
                          const struct RgnBox *area,
                          struct RgnCursor **out);

// Lists the values whose names start with `prefix`, by name. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_list_values(const struct RgnDatabase *db, RgnString prefix, struct RgnCursor **out);

// rgn_list_values for a snapshot. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_snapshot_list_values(const struct RgnSnapshot *snapshot,
                                   RgnString prefix,
                                   struct RgnCursor **out);

// Lists the layers, by name. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_list_layers(const struct RgnDatabase *db, struct RgnCursor **out);

// Lists the checkpoints, newest first. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_list_checkpoints(const struct RgnDatabase *db, struct RgnCursor **out);

// Moves to the next item, or says RGN_ABSENT at the end. After RGN_DAMAGED, call it again for what
// lies beyond the damage. One thread at a time.
RgnStatus rgn_cursor_next(struct RgnCursor *cursor, struct RgnEntry *out);

// Reads the chunk or value that the cursor is at, without putting it into the cache. Release with
// rgn_chunk_release. One thread at a time.
RgnStatus rgn_cursor_read(struct RgnCursor *cursor, struct RgnChunk *out);

// Frees the cursor. Any thread.
void rgn_cursor_free(struct RgnCursor *cursor);

// Opens the folder or file at `path`, or creates it. Free with rgn_database_free. Any thread.
RgnStatus rgn_open(RgnString path, const struct RgnOptions *options, struct RgnDatabase **out);

// Opens the single file that lies inside a pack, read-only. Free with rgn_database_free. Any thread.
RgnStatus rgn_open_range(RgnString path,
                         uint64_t offset,
                         uint64_t len,
                         const struct RgnOptions *options,
                         struct RgnDatabase **out);

// Opens a copy of a single file's bytes, read-only. Free with rgn_database_free. Any thread.
RgnStatus rgn_open_bytes(const void *data,
                         size_t len,
                         const struct RgnOptions *options,
                         struct RgnDatabase **out);

// Creates a database in memory, for tests. Free with rgn_database_free. Any thread.
RgnStatus rgn_open_in_memory(const struct RgnOptions *options, struct RgnDatabase **out);

// Moves a read-only database on to the writer's newest commit; RGN_ABSENT if there is no newer one.
// Any thread.
RgnStatus rgn_refresh(const struct RgnDatabase *db);

// Waits until all batches and buffered commits are on disk. It also reports a failure in the
// background since the last call. Writes. Any thread.
RgnStatus rgn_flush(const struct RgnDatabase *db);

// RGN_OK, or why sealing or an automatic checkpoint has failed since this
// was last asked. It never waits. No tick from rgn_save is lost by such a failure. Any thread.
RgnStatus rgn_take_background_error(const struct RgnDatabase *db);

// Flushes, and lets the next writer in. Later writes are RGN_CLOSED, while reads go on. The handle
// is still to be freed. It is RGN_UNSAVED if a batch has changes for it that were never saved. Writes. Any thread.
RgnStatus rgn_close(const struct RgnDatabase *db);

// Frees the handle. Once no transaction or step cache has the database either, that closes it, but
// can only log a failure: call rgn_close first. Any thread.
void rgn_database_free(struct RgnDatabase *db);

// Reads a value, or says RGN_ABSENT. Release with rgn_chunk_release. Any thread.
RgnStatus rgn_get_value(const struct RgnDatabase *db, RgnString name, struct RgnChunk *out);

// The world as reads see it now, with every tick from rgn_save. Free with rgn_snapshot_free. Any thread.
RgnStatus rgn_snapshot(const struct RgnDatabase *db,
                       struct RgnSnapshot **out);

// Frees the handle. Any thread.
void rgn_snapshot_free(struct RgnSnapshot *snapshot);

// A layer as it was, or RGN_NOT_FOUND. Free with rgn_layer_free. Any thread.
RgnStatus rgn_snapshot_layer(const struct RgnSnapshot *snapshot,
                             RgnString name,
                             struct RgnLayer **out);

// A value as it was, or RGN_ABSENT. Release with rgn_chunk_release. Any thread.
RgnStatus rgn_snapshot_get_value(const struct RgnSnapshot *snapshot,
                                 RgnString name,
                                 struct RgnChunk *out);

// Writes a selection, or with NULL everything, as one small file to ship. One that takes in
// nothing is RGN_INVALID_USE. Any thread.
RgnStatus rgn_snapshot_save_as(const struct RgnSnapshot *snapshot,
                               RgnString path,
                               const struct RgnSelection *selection);

// Keeps the world as it is now under a name, across restarts. It copies nothing. Writes. Any thread.
RgnStatus rgn_checkpoint(const struct RgnDatabase *db,
                         RgnString name);

// Drops a checkpoint, or says RGN_ABSENT. Writes. Any thread.
RgnStatus rgn_drop_checkpoint(const struct RgnDatabase *db, RgnString name);

// The world at a checkpoint, or RGN_NOT_FOUND. Free with rgn_snapshot_free. Any thread.
RgnStatus rgn_open_checkpoint(const struct RgnDatabase *db,
                              RgnString name,
                              struct RgnSnapshot **out);

// The world at the last checkpoint no later than `time`, in milliseconds since the Unix epoch, or
// RGN_ABSENT. Free with rgn_snapshot_free. Any thread.
RgnStatus rgn_open_checkpoint_at(const struct RgnDatabase *db,
                                 uint64_t time,
                                 struct RgnSnapshot **out);

// Makes a selection what it is in `from`, in one commit. `from` may be of any database, such as a
// backup. `changed`, which may be NULL, gets how many chunks and values have changed. Read those
// that the game holds in memory again, or its next save undoes this. Writes. Any thread.
RgnStatus rgn_restore(const struct RgnDatabase *db,
                      const struct RgnSnapshot *from,
                      const struct RgnSelection *selection,
                      uint64_t *changed);

// Opens a layer, or makes it. With NULL for `options` it keeps those that it has. It writes only to
// empty a stale cache. Free with rgn_layer_free. Any thread.
RgnStatus rgn_layer_open(const struct RgnDatabase *db,
                         RgnString name,
                         const struct RgnLayerOptions *options,
                         struct RgnLayer **out);

// Frees the handle. Any thread.
void rgn_layer_free(struct RgnLayer *layer);

// Drops a layer with all its chunks, or says RGN_ABSENT. Writes. Any thread.
RgnStatus rgn_drop_layer(const struct RgnDatabase *db, RgnString name);

// Reads a chunk, or says RGN_ABSENT. A cached one is neither copied nor allocated. Release with
// rgn_chunk_release. Any thread.
RgnStatus rgn_get(const struct RgnLayer *layer, struct RgnPosition position, struct RgnChunk *out);

// Like rgn_get, for a frame that must not wait: RGN_PENDING if it would have to decode or to open a
// file. Leave that chunk to rgn_get or rgn_preload on another thread. Release with
// rgn_chunk_release. Any thread.
RgnStatus rgn_get_cached(const struct RgnLayer *layer,
                         struct RgnPosition position,
                         struct RgnChunk *out);

// RGN_OK if there is a chunk, or RGN_ABSENT. It reads only the index. Any thread.
RgnStatus rgn_contains(const struct RgnLayer *layer, struct RgnPosition position);

// Counts the layer's chunks. Any thread.
RgnStatus rgn_count(const struct RgnLayer *layer, uint64_t *out);

// Decodes the chunks in a box into the cache, on several threads. `count`, which may be NULL, gets
// how many are now at hand. Any thread.
RgnStatus rgn_preload(const struct RgnLayer *layer, struct RgnBox area, uint64_t *count);

// Has `logger` called with the warnings and errors that no call can return, such as damage in a
// cache. It can be set once. Any thread may call it from then on; it borrows the message, and must
// neither throw nor call this library. Any thread.
RgnStatus rgn_set_logger(void (*logger)(bool is_error, const char *message));

// Opens or creates an overlay: a database that stores only how it differs from `base`, and reads as
// both together. Over another base than last time it is RGN_WRONG_BASE, unless the options have
// RGN_OPEN_ACCEPT_PATCHED_BASE. Free with rgn_database_free. Any thread.
RgnStatus rgn_open_over(RgnString path,
                        const struct RgnSnapshot *base,
                        const struct RgnOptions *options,
                        struct RgnDatabase **out);

// Takes back an overlay's changes in a selection, so that the base shows again. `count`, which may be
// NULL, gets how many there were. Writes. Any thread.
RgnStatus rgn_revert(const struct RgnDatabase *db,
                     const struct RgnSelection *selection,
                     uint64_t *count);

// Lists the chunks and values that both an overlay and a patch of its base have changed. They stay
// listed until rgn_revert or rgn_keep_own. Free with rgn_cursor_free. Any thread.
RgnStatus rgn_list_clashes(const struct RgnDatabase *db, struct RgnCursor **out);

// Settles the clashes in a selection for the overlay. `count`, which may be NULL, gets how many there
// were. Writes. Any thread.
RgnStatus rgn_keep_own(const struct RgnDatabase *db,
                       const struct RgnSelection *selection,
                       uint64_t *count);

// Why this thread's last failed call has failed: the file, the cause and what to do. It is never
// NULL, belongs to the library, and lasts until this thread's next failure. Any thread.
const char *rgn_error_message(void);

// Adds a ModernUO `.swb` file to a layer in one commit. `fingerprint`, which may be NULL, gets what
// to open it with. Writes. Any thread.
RgnStatus rgn_swb_import(const struct RgnDatabase *db,
                         RgnString path,
                         RgnString layer,
                         uint64_t *fingerprint);

// The fingerprint that a ModernUO server gives the files of a map in its data folder. A `.swb` with
// another is stale. Any thread.
RgnStatus rgn_swb_server_fingerprint(RgnString path, uint32_t map, uint64_t *out);

// Opens the map in a layer, or makes an empty one. A bake with another fingerprint is dropped, which
// writes, or ignored if the database is read-only. Free with rgn_steps_free. Any thread.
RgnStatus rgn_steps_open(const struct RgnDatabase *db,
                         RgnString layer,
                         struct RgnArea map,
                         uint64_t fingerprint,
                         struct RgnStepCache **out);

// A handle for another thread, which shares the bake, invalidations and covers, and keeps up to
// 32 MiB of chunks of its own. Free with rgn_steps_free. One thread at a time.
RgnStatus rgn_steps_clone(const struct RgnStepCache *cache, struct RgnStepCache **out);

// Frees the handle. Any thread.
void rgn_steps_free(struct RgnStepCache *cache);

// The steps out of a cell from a height. With RGN_ABSENT the cache does not know, `out` says why and
// has no steps, and the game probes its terrain. A hit allocates nothing. One thread at a time.
RgnStatus rgn_steps_query(struct RgnStepCache *cache,
                          int32_t x,
                          int32_t y,
                          int32_t height,
                          struct RgnSteps *out);

// The directions in which a mover can step, under ModernUO's rule for diagonals. `mover` is any of
// RGN_MOVER_*. Any thread.
uint8_t rgn_steps_mask(uint8_t walk_mask, uint8_t wet_mask, uint32_t mover);

// Loads an area's chunks into this handle's memory, as far as they fit. `count`, which may be NULL,
// gets how many are there now. One thread at a time.
RgnStatus rgn_steps_preload(struct RgnStepCache *cache, struct RgnArea area, uint64_t *count);

// Drops the bake that an edit in `area` affects, for all clones. Call it after changing the terrain
// and before saving that. Writes. One thread at a time.
RgnStatus rgn_steps_invalidate(const struct RgnStepCache *cache, struct RgnArea area);

// Makes the cells under a ship or a cart, and those next to them, fall through in all clones. Nothing
// is stored. End it with rgn_cover_free. One thread at a time.
RgnStatus rgn_steps_cover(const struct RgnStepCache *cache,
                          struct RgnArea area,
                          struct RgnCover **out);

// Covers `area` instead. One thread at a time.
RgnStatus rgn_cover_move(struct RgnCover *cover, struct RgnArea area);

// Uncovers the cells, and frees the handle. Any thread.
void rgn_cover_free(struct RgnCover *cover);

// Begins a transaction. Free it with rgn_commit, rgn_commit_buffered or rgn_abort. Writes. Any
// thread.
RgnStatus rgn_begin(const struct RgnDatabase *db, struct RgnTransaction **out);

// Stores a copy of the bytes as a chunk. `stamp` may be NULL. On the transaction's thread.
RgnStatus rgn_tx_put(const struct RgnTransaction *tx,
                     const struct RgnLayer *layer,
                     struct RgnPosition position,
                     const void *data,
                     size_t len,
                     const struct RgnStamp *stamp);

// Removes a chunk, if there is one. On the transaction's thread.
RgnStatus rgn_tx_remove(const struct RgnTransaction *tx,
                        const struct RgnLayer *layer,
                        struct RgnPosition position);

// rgn_get, with the transaction's own changes. Release with rgn_chunk_release. On the transaction's
// thread.
RgnStatus rgn_tx_get(const struct RgnTransaction *tx,
                     const struct RgnLayer *layer,
                     struct RgnPosition position,
                     struct RgnChunk *out);

// Stores a copy of the bytes as a value. `stamp` may be NULL. On the transaction's thread.
RgnStatus rgn_tx_put_value(const struct RgnTransaction *tx,
                           RgnString name,
                           const void *data,
                           size_t len,
                           const struct RgnStamp *stamp);

// Removes a value, if there is one. On the transaction's thread.
RgnStatus rgn_tx_remove_value(const struct RgnTransaction *tx, RgnString name);

// rgn_get_value, with the transaction's own changes. Release with rgn_chunk_release. On the
// transaction's thread.
RgnStatus rgn_tx_get_value(const struct RgnTransaction *tx, RgnString name, struct RgnChunk *out);

// Commits, and returns once that is on disk. It frees the transaction, also if the commit fails. On
// the transaction's thread.
RgnStatus rgn_commit(struct RgnTransaction *tx);

// Like rgn_commit, without waiting for the disk. The commit survives a kill, but until rgn_flush a
// power cut may take it. On the transaction's thread.
RgnStatus rgn_commit_buffered(struct RgnTransaction *tx);

// Frees the transaction, which leaves nothing. On the transaction's thread.
RgnStatus rgn_abort(struct RgnTransaction *tx);

// Makes one for a single piece of work. Free with rgn_progress_free. Any thread.
RgnStatus rgn_progress_new(struct RgnProgress **out);

// How much is done, of how much. The total is 0 while it is unknown. Either may be NULL. Any thread.
RgnStatus rgn_progress_read(const struct RgnProgress *progress,
                            uint64_t *done,
                            uint64_t *total);

// Makes the work stop soon with RGN_CANCELLED, leaving everything whole. Any thread.
RgnStatus rgn_progress_cancel(const struct RgnProgress *progress);

// Frees the handle. Any thread.
void rgn_progress_free(struct RgnProgress *progress);

// Makes the folder `path` a copy of the database with its checkpoints, while commits go on. Run again
// it copies only what is new. It fails rather than replace a good backup with damage, and with
// RGN_FORKED if the backup has commits that the database lacks. RGN_UNSAVED says that the copy was made,
// and lacks ticks which could not be committed first, as on a full disk. `progress` may be NULL.
// Writes. Any thread.
RgnStatus rgn_backup(const struct RgnDatabase *db,
                     RgnString path,
                     const struct RgnProgress *progress);

// Rewrites the database in its smallest form. `progress` may be NULL. Writes. Any thread.
RgnStatus rgn_compact(const struct RgnDatabase *db, const struct RgnProgress *progress);

// Checks every byte, while commits go on: RGN_OK if all is sound. With RGN_DAMAGED it gives a report,
// to free with rgn_report_free. `progress` and `report` may be NULL. Any thread.
RgnStatus rgn_verify(const struct RgnDatabase *db,
                     const struct RgnProgress *progress,
                     struct RgnReport **report);

// The damage at `index`, from 0, or RGN_ABSENT past the last. Any thread.
RgnStatus rgn_report_get(const struct RgnReport *report, size_t index, struct RgnDamage *out);

// Frees the report. Any thread.
void rgn_report_free(struct RgnReport *report);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
